from judgeweb.errors import Invalid

MAX_NAME = 100


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name):
        raise Invalid(f"A name needs 1 to {MAX_NAME} characters of plain text.", field="name")
    return name
