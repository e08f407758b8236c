"""The exceptions. The native module sets their attributes, which survive pickling."""

from zeroparser._native import reject_json


class Error(ValueError):
    """The base of this package's exceptions."""


class SchemaError(Error):
    """A schema that can't be loaded, or options or columns that don't suit the message."""


class DecodeError(Error):
    """A bad record, or a capture that can't be read any further."""

    file: str | None = None
    """The capture's name. None for a column."""
    record: int | None = None
    """The record's position from 0. None when the fault is in no one record."""
    offset: int | None = None
    """Where the record's frame starts in the decompressed capture. None for a column."""
    row: int | None = None
    """Under `rows`, the bad row's position within its record."""
    payload: bytes | None = None
    """The record, with any Confluent header, or the bad row's message alone."""
    at: int | None = None
    """The position of the faulty byte in `payload`."""
    field: str = ""
    """The path of the field at fault, such as `items.sku`. Empty when the fault is in no field."""
    error: str = ""
    """The cause, without the place."""

    def to_json(self) -> str:
        """The line that the command writes for it in a reject file."""
        return reject_json(self)


class EncodeError(Error):
    """A row that the message can't hold."""

    row: int | None = None
    """The row's position from 0."""
    field: str = ""
    """The path of the column at fault."""
    error: str = ""
    """The cause, without the place."""

    def to_json(self) -> str:
        """The line that the command writes for it in a reject file."""
        return reject_json(self)
