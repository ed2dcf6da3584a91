"""The bundled adapters. Each but the reference needs its library, which is an extra."""

from importlib.util import find_spec

from budgetproof.vocabulary import InputError, suggestion

BUNDLED = {
    "reference": ("budgetproof", "reference:Reference"),
    "pydantic-ai": ("pydantic_ai", "pydantic_ai:PydanticAI"),
    "agentbudget": ("agentbudget", "agentbudget:AgentBudgetSessions"),
    "ai-agent-contracts": ("agent_contracts", "agent_contracts:AgentContracts"),
    "pydantic-ai-guard": ("pydantic_ai", "guarded_pydantic_ai:Adapter"),
    "langchain-guard": ("langchain", "guarded_langchain:Adapter"),
    "openai-agents-guard": ("agents", "guarded_openai_agents:Adapter"),
}
"""By name: the module that must be installed, and the adapter."""


def locate(name: str) -> str:
    """An adapter's name as `module:Class` or `file.py:Class`."""
    source, _, attribute = name.rpartition(":")
    if source and attribute:
        return name
    if name not in BUNDLED:
        raise InputError(
            f"no adapter is called {name!r}: give module:Class, file.py:Class or one of "
            f"{', '.join(BUNDLED)}{suggestion(name, BUNDLED)}"
        )
    library, adapter = BUNDLED[name]
    if find_spec(library) is None:
        python = " on Python 3.12 or later" if name == "ai-agent-contracts" else ""
        extra = name.removesuffix("-guard")
        raise InputError(f"{extra} is not installed: pip install 'budgetproof[{extra}]'{python}")
    return f"{__name__}.{adapter}"
