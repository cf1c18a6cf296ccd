"""The cache's key: a SHA-256 of a call's arguments. Stored results depend on this staying as it is."""

from pyspark.sql import Column
from pyspark.sql import functions as sf


def key_of(arguments: list[Column]) -> Column:
    """Each argument but the text in hex with a comma after it, a colon, then the text. NULL if any argument is."""
    text, *others = arguments
    options = [part for other in others for part in (sf.hex(other.cast("string")), sf.lit(","))]
    return sf.unhex(sf.sha2(sf.concat(*options, sf.lit(":"), text).cast("binary"), 256))
