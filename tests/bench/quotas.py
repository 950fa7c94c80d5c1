"""What one instance has written to its quota table."""

from dataclasses import dataclass, field

from records import Json

# How the key of each kind of item starts.
AGENT, SESSION, ANY = "quota#agent#", "quota#session#", ""


@dataclass
class Tally:
    writes: int = 0
    # One write may take a block of calls.
    calls: int = 0
    keys: set[str] = field(default_factory=set)


class QuotaTable:
    def __init__(self) -> None:
        self.tallies = {kind: Tally() for kind in (AGENT, SESSION, ANY)}

    def update(self, request: Json) -> None:
        """Takes the body of an UpdateItem."""
        key = request["Key"]["pk"]["S"]
        calls = request.get("ExpressionAttributeValues", {}).get(":calls", {"N": "1"})
        for kind, tally in self.tallies.items():
            if key.startswith(kind):
                tally.writes += 1
                tally.calls += int(calls["N"])
                tally.keys.add(key)

    def shortfall(self, kinds: tuple[str, ...], calls: int, sessions: int) -> str | None:
        """Why the writes do not cover the calls that were admitted, if they do not."""
        for kind in kinds:
            tally = self.tallies[kind]
            if tally.calls < calls:
                return f"admitted {calls} calls, and took {tally.calls} from `{kind}*`"
            if kind == SESSION and len(tally.keys) < sessions:
                return f"served {sessions} sessions, and counted {len(tally.keys)}"
        return None
