"""What to integrate out and how, in no engine's syntax."""

from fishmodel.plan.planner import Collapsed, Explicit, Plan, Stage, make_plan

__all__ = ["Collapsed", "Explicit", "Plan", "Stage", "make_plan"]
