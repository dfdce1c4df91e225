"""Write the real sardine landings (Sea Around Us, as prepared by the paper's authors) as a table for these specs."""

import hashlib
import io
from pathlib import Path
from urllib.request import urlopen

import click
import pandas as pd
import rdata

URL = (
    "https://raw.githubusercontent.com/gcalvobayarri/European_sardine_analysis/"
    "f9581ecf3d9df13b46bb3faa3df7882ce0f7c23e/European_sardine_analysis_new/data/industrial_artisanal_tonnes.RData"
)
SHA256 = "d06bf1b6b3c9ef15f33c085cbd32761d607733447e498d1b63511afc96ff23f8"


def download() -> bytes:
    try:
        with urlopen(URL, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        raise click.ClickException(f"cannot download {URL}: {error}\nFetch it yourself and pass its path.") from error


def landings(content: bytes) -> pd.DataFrame:
    frames = rdata.read_rda(io.BytesIO(content))
    table = pd.concat(
        frames[f"mediterranean_countries_{sector}_tonnes"].assign(sector=sector)
        for sector in ["artisanal", "industrial"]
    )
    table["country"] = table["country"].replace("B&H", "Bosnia and Herzegovina")
    return table.sort_values(["country", "sector", "year"])[["country", "year", "sector", "tonnes"]]


@click.command()
@click.argument("copy", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", default="landings.csv", show_default=True, type=click.File("wb", atomic=True))
def main(copy: Path | None, output: io.BufferedWriter) -> None:
    """Download the authors' RData file, or read a local COPY of it, and write the landings table."""
    content = copy.read_bytes() if copy else download()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise click.ClickException(f"{copy or URL} is not the authors' file: its SHA-256 should be {SHA256}")
    table = landings(content)
    output.write(table.to_csv(index=False, float_format="%.15g", lineterminator="\n").encode())
    click.echo(f"Wrote {len(table)} rows to {output.name}; pass it to fishmodel with --data.", err=True)


if __name__ == "__main__":
    main()
