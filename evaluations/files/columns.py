"""Which of a table's columns plays which part."""

from collections.abc import Mapping

from evaluations.files.reading import column_key
from judgeweb.errors import Invalid

# For each part, the names that need no mapping, as `column_key` gives them. The earlier name wins.
OBVIOUS = {
    "input": "input inputs inputvalue inputinput inputtext userinput question query prompt usermessage userquery "
    "instruction request messages",
    "output": "output actualoutput outputs outputvalue outputoutput outputtext modeloutput response modelresponse "
    "completion answer reply prediction assistantmessage",
    "reference": "reference expectedoutput expected expectedanswer expectedresponse referenceanswer referenceoutput "
    "groundtruth ideal idealanswer goldanswer correctanswer target",
    "session": "session sessionid conversationid threadid chatid",
    "time": "time timestamp starttime startedat createdat datetime created date",
    "label": "label humanlabel humanverdict goldlabel annotation verdict",
}
PARTS = tuple(OBVIOUS)
KNOWN = frozenset(" ".join(OBVIOUS.values()).split()) | {"contextspanid", "contexttraceid", "spanid", "traceid"}


def map_columns(columns: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The column for each part that has one. A chosen name of "" says that the part has none."""
    by_key = {column_key(column): column for column in reversed(columns)}
    mapping = {}
    for part, name in chosen.items():
        if name and not (name in columns or column_key(name) in by_key):
            raise Invalid(f"There is no column “{name}”. The file has: {listed(columns)}.", field=part)
        if name:
            mapping[part] = name if name in columns else by_key[column_key(name)]
    for part in PARTS:
        free = [by_key[key] for key in OBVIOUS[part].split() if key in by_key and by_key[key] not in mapping.values()]
        if free and part not in chosen:
            mapping[part] = free[0]
    return mapping


def listed(columns: list[str]) -> str:
    return ", ".join(f"{column:.40}" for column in columns[:30]) + (", …" if len(columns) > 30 else "")
