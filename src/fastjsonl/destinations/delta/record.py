"""What a Delta table's log says about the parts that it holds. It is written in the same commit as their rows.

The hashes are in the commit's own information, which a clean-up of the log may remove; the table is then refilled.
Ownership must outlast that, so it is kept as application transactions, which checkpoints carry for ever.
"""

from deltalake import CommitProperties, DeltaTable, Transaction

_APPLICATION = "fastjsonl"


def is_from_fastjsonl(table: DeltaTable) -> bool:
    return table.transaction_version(_APPLICATION) is not None


def is_from_dataset(table: DeltaTable, dataset_id: str | None) -> bool:
    return table.transaction_version(f"{_APPLICATION}:{dataset_id}") == table.transaction_version(_APPLICATION)


def held_parts(table: DeltaTable, layout: str) -> list[str] | None:
    """The hashes of the table's parts; None if they are unknown, or were written with another layout."""
    version = table.transaction_version(_APPLICATION) or 0
    for commit in table.history(table.version() - version + 1):
        if commit.get("operation") == "RESTORE":
            return None
        if commit.get("fastjsonl.version") == str(version):
            return commit["fastjsonl.parts"].split() if commit["fastjsonl.layout"] == layout else None
    return None


def next_commit(table: DeltaTable | None, dataset_id: str, layout: str, parts: list[str]) -> CommitProperties:
    version = table.version() + 1 if table else 0
    return CommitProperties(
        custom_metadata={
            "fastjsonl.version": str(version),
            "fastjsonl.layout": layout,
            "fastjsonl.parts": " ".join(parts),
        },
        app_transactions=[Transaction(_APPLICATION, version), Transaction(f"{_APPLICATION}:{dataset_id}", version)],
        # A retry would put these rows on top of a commit that we have not seen, which may hold them already.
        max_commit_retries=0,
    )
