from edgemt.errors import EdgemtError


class ExportError(EdgemtError):
    """A checkpoint cannot be found, or cannot be exported faithfully."""
