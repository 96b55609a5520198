"""A forward pass as text, such as "fc1 bn1 relu fc2 relu fc3 tanh", and its policy."""

import re

from torch import nn

from drlnd.policies.chain import Chain, Head
from drlnd.policies.foreign.actors import Actor
from drlnd.policies.policy import Policy
from drlnd.policies.translator import Translator

ACTIVATIONS: frozendict[str, type[nn.Module]] = frozendict(
    relu=nn.ReLU,
    leaky_relu=nn.LeakyReLU,
    tanh=nn.Tanh,
    elu=nn.ELU,
    selu=nn.SELU,
    gelu=nn.GELU,
    silu=nn.SiLU,
)
HEADS: frozendict[str, Head] = frozendict({"tanh": "tanh", "clip": "clip", "argmax": "argmax"})
NUMBER = r"\d+(?:\.\d+)?"


def split(text: str, actors: list[Actor]) -> tuple[Actor, list[str]]:
    """The actor that is named before a colon, or else the first, and the words after it."""
    name, _, words = (part.strip() for part in text.rpartition(":"))
    for actor in actors:
        if name in ("", actor.name):
            return actor, words.replace(",", " ").split()
    names = ", ".join(actor.name for actor in actors if actor.name)
    advice = f"choose from {names}" if names else "leave out the name and the colon"
    raise ValueError(f"it has no actor called {name!r}; {advice}.")


def build(actor: Actor, words: list[str]) -> Policy:
    *body, last = words or [""]
    ending = re.fullmatch(rf"({'|'.join(HEADS)})(?:\*({NUMBER}))?", last)
    if not ending:
        raise ValueError(f"the forward pass cannot end with {last!r}; {_choices(actor)}.")
    layers = nn.Sequential(*(_module(actor, word) for word in body))
    _check_widths(actor, body)
    head, reach = HEADS[ending[1]], float(ending[2] or 1)
    translator = Translator(*actor.sizes, action_bounds=(-reach, reach), discrete=head == "argmax")
    return Policy(Chain(translator, layers, head).checkpoint())


def _module(actor: Actor, word: str) -> nn.Module:
    if word in actor.parts and actor.parts[word].kind:
        return actor.parts[word].module()
    if word in ACTIVATIONS:
        return ACTIVATIONS[word]()
    if slope := re.fullmatch(f"leaky_relu=({NUMBER})", word):
        return nn.LeakyReLU(float(slope[1]))
    raise ValueError(f"the forward pass cannot contain {word!r}; {_choices(actor)}.")


def _check_widths(actor: Actor, body: list[str]) -> None:
    width, actions = actor.sizes
    layers = [(word, actor.parts[word]) for word in body if word in actor.parts]
    for word, layer in layers:
        if layer.inputs != width:
            raise ValueError(f"{word} takes {layer.inputs} values, but would be given {width}.")
        width = layer.outputs
    if not layers or width != actions:
        raise ValueError(f"the forward pass must lead to {actions} outputs; {_choices(actor)}.")


def _choices(actor: Actor) -> str:
    names = ", ".join(name for name, layer in actor.parts.items() if layer.kind)
    return (
        f"list layers ({names}) and activations ({', '.join(ACTIVATIONS)}) in the order in which "
        f"they run, then one of {', '.join(HEADS)}"
    )
