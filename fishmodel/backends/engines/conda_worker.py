"""Usage: conda_worker.py TARGET PREFIX SPEC...

Installs packages in TARGET, to be moved to PREFIX. It is a process of its own, and skips Python's clean-up, because
py-rattler sometimes aborts as the interpreter exits.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def create(target: Path, prefix: str, specs: list[str]) -> None:
    downloads = target.with_name("downloads")  # removed with the scratch folder
    gateway = Gateway(cache_dir=downloads / "index")
    records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target, downloads / "packages", show_progress=False, alternative_target_prefix=prefix)


if __name__ == "__main__":
    try:
        asyncio.run(create(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
