"""The format that a model's chat template writes."""

from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.native import Native


class Auto(Native):
    """Until a template is known it is the native one, which a model that has no format of its own is asked for."""

    among: list[CallFormat]

    def chosen_for(self, template: str | None) -> CallFormat | None:
        if template is None:
            return Native()
        return next((one for one in self.among if one.is_written_by(template)), None)
