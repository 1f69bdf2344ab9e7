"""Whether a program that was written against one surface works with another."""

from math import inf

TABLES = {"properties", "prefixItems", "methods", "content", "replies"}  # from names to descriptions
SETS = {"names", "bases", "attributes", "enum"}
LIMITS = {"enum", "pattern", "format", "multipleOf", "uniqueItems", "closed", "propertyNames"}
SHAPES = {"type", "items", "prefixItems", "additionalProperties"}
BOUNDS = {"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"}
BOUNDS |= {"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"}


def breaks(released, current):
    """A line for each thing that `released` offered and `current` does not."""

    def compare_tables(old, new, place, in_reply, open_pairs):
        for name in old:
            if name in new:
                yield from compare(old[name], new[name], (*place, name), in_reply, open_pairs)
            else:
                yield (*place, name), "is gone"

    def compare(old, new, place, in_reply, open_pairs):
        pair = id(old), id(new)
        if pair in open_pairs:  # a schema that holds itself
            return
        for branch in branches(old, released):
            attempts = [
                list(compare_branches(branch, candidate, place, in_reply, open_pairs | {pair}))
                for candidate in branches(new, current)
            ]
            yield from max(attempts, key=likeness)

    def compare_branches(old, new, place, in_reply, open_pairs):
        if place[0].startswith("command") and new.get("type") == "array" != old.get("type"):
            new = {key: new[key] for key in new.keys() - SHAPES} | new["items"]  # a flag may now be repeated
        for fault in changed_demands(old, new, in_reply):
            yield place, fault
        for key in old.keys() - BOUNDS - {"required"}:
            if key not in new:
                if key not in LIMITS and (in_reply or key not in SHAPES):
                    yield place, f"has lost its {key}"
            elif key in TABLES:
                yield from compare_tables(old[key], new[key], place, in_reply or key == "replies", open_pairs)
            elif isinstance(old[key], dict) and key != "default":
                yield from compare(old[key], new[key], (*place, key), in_reply, open_pairs)
            elif not is_kept(key, old[key], new[key], in_reply):
                yield place, f"had the {key} {old[key]!r}, and has {new[key]!r}"

    found = compare_tables(released["entries"], current["entries"], (), False, frozenset())
    return sorted({f"{' > '.join(place)} {fault}" for place, fault in found})


def likeness(faults):
    """Greatest with no faults. Failing that, a branch's counterpart is the one with deep and few of them."""
    return min((len(place) for place, _ in faults), default=inf), -len(faults)


def branches(schema, surface):
    """The alternatives that a schema allows, with references followed."""
    if "$ref" in schema:
        parts = [surface["definitions"][schema["$ref"]]]
    elif "anyOf" in schema:
        parts = schema["anyOf"]
    else:
        return [schema]
    shared = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
    return [branch | shared for part in parts for branch in branches(part, surface)]


def changed_demands(old, new, in_reply):
    was_required, is_required = set(old.get("required", ())), set(new.get("required", ()))
    if in_reply:  # there `required` is a promise to the caller, so more of it does no harm
        yield from (f"may now lack {name}" for name in was_required - is_required)
        return
    yield from (f"now requires {name}" for name in is_required - was_required)
    yield from (f"is now limited by {key}" for key in (new.keys() - old.keys()) & (LIMITS | SHAPES))
    if any(now > before for before, now in zip(strictness(old), strictness(new), strict=True)):
        yield "has a narrower range"


def strictness(schema):
    """A value for each kind of bound, which is greater if the bound allows less."""
    return [
        max((schema.get("minimum", -inf), False), (schema.get("exclusiveMinimum", -inf), True)),
        max((-schema.get("maximum", inf), False), (-schema.get("exclusiveMaximum", inf), True)),
        *(schema.get(key, 0) for key in ("minLength", "minItems", "minProperties")),
        *(-schema.get(key, inf) for key in ("maxLength", "maxItems", "maxProperties")),
    ]


def is_kept(key, old, new, in_reply):
    if key in SETS:
        return all(member in new for member in old)
    if key == "positional":
        return new[: len(old)] == old
    if (key, old, new) == ("type", "integer", "number"):
        return not in_reply
    return old == new and isinstance(old, bool) == isinstance(new, bool)
