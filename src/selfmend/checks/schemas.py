"""Builds the JSON schemas for a model's structured replies."""


def object_schema(**properties: object) -> dict[str, object]:
    """The schema of an object that has all of these properties and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
