"""Lets an object display itself in a notebook."""


class Displayed:
    def _repr_html_(self) -> str:
        # The one import from a higher layer. Only a notebook calls it.
        from bnclass.report import notebook_html

        return notebook_html(self)
