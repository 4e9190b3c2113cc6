"""How a table or a log was read, for a user to check before a long run."""

from dpbandit.core.origin import Origin
from dpbandit.core.problem import Problem

from .loading import Table


def description(table: Table, problem: Problem, origin: Origin | None) -> str:
    rows = f"{table.features.rows:,} rows: {len(table.public):,} public, the rest private"
    if table.users is not None:
        rows += f"; {table.users.max() + 1:,} people"
    if table.skipped:
        rows += f"; {table.skipped:,} more are unlabelled and skipped"
    shares = [f"{share:.1%}" for share in table.outcomes.shares(table.public)]
    arms = list(
        zip(table.outcomes.names, shares if len(table.public) else [""] * len(shares), strict=True)
    )
    columns = [(name or '""', reading) for name, reading in table.readings.items()]
    return "\n".join(
        [
            *_listed(("column", "read as"), columns),
            *_listed(("arm", "share of the public rows"), arms),
            rows,
            f"{problem.horizon:,} rounds, {problem.arms:,} arms, {problem.dim:,} features with the "
            f"constant, {problem.link} link",
            *(origin.notes if origin else ()),
        ]
    )


def _listed(header: tuple[str, str], rows: list[tuple[str, str]]) -> list[str]:
    width = min(max(len(name) for name, _ in (header, *rows)), 40)
    lines = (f"{name:{width}}  {text}".rstrip() for name, text in (header, *rows))
    # A file's control characters must not reach the terminal.
    return [*("".join(c if c.isprintable() else " " for c in line) for line in lines), ""]
