"""Keep parameters that a docstring describes together in one entry of the reference."""

from itertools import groupby

import griffe


class SharedParameters(griffe.Extension):
    def on_object(self, *, obj, **_):
        sections = obj.docstring.parsed if obj.docstring else []
        for section in sections:
            if section.kind is griffe.DocstringSectionKind.parameters:
                groups = groupby(section.value, lambda parameter: parameter.description)
                section.value = [joined(list(parameters)) for _, parameters in groups]


def joined(parameters):
    if len(parameters) == 1:
        return parameters[0]
    names = ", ".join(parameter.name for parameter in parameters)
    return griffe.DocstringParameter(names, description=parameters[0].description)
