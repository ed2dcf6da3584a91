"""The official clients, pointed at a server on loopback, behind one way to ask."""

import ssl
from functools import cache
from inspect import isawaitable

import pytest

from budgetproof.designs import parse_design
from budgetproof.guards import Guard

MODELS = {
    "chat": "gpt-4o",
    "responses": "gpt-5",
    "messages": "claude-haiku-4-5",
    "gemini": "gemini-2.5-flash",
}
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Never used on loopback, and quicker to make than the default."""


def design_of(lead="", child=None, spend='"$1"', model="claude-haiku-4-5", more=""):
    common = f'calls = [1, 1000]\noutput = [1, 2000]\nmodel = "{model}"\n'
    text = f"[agents.lead]\n{f'spend = {spend}' if spend else ''}\n{common}{lead}\n"
    if child is not None:
        text += f'[agents.child]\nparent = "lead"\noptional = true\n{common}{child}\n'
    return text + more


def guard_of(*args, kind=Guard, options=None, **kwargs):
    design = parse_design(design_of(*args, **kwargs), "design.toml")
    return kind(design, **{"timeout": 30, **(options or {})})


def client(api, url, *, sync=True, headers=None):
    if api == "gemini":
        genai = pytest.importorskip("google.genai")
        options = {"base_url": url, "headers": headers or {}, "client_args": {"verify": _TLS}}
        options["async_client_args"] = {"verify": _TLS, "ssl": _TLS}
        _KEPT.append(whole := genai.Client(api_key="dummy", http_options=options))
        return whole if sync else whole.aio
    sdk = pytest.importorskip("anthropic" if api == "messages" else "openai")
    name, base = ("Anthropic", url) if api == "messages" else ("OpenAI", f"{url}/v1")
    http = (sdk.DefaultHttpxClient if sync else sdk.DefaultAsyncHttpxClient)(verify=_TLS)
    make = getattr(sdk, name if sync else f"Async{name}")
    return make(api_key="dummy", base_url=base, http_client=http, default_headers=headers)


_KEPT = []
"""Google's client closes when it is collected."""
sync_client = cache(client)


def request(api, sdk, content, stream=False, **options):
    options.setdefault("model", MODELS[api])
    if api == "gemini":
        send = sdk.models.generate_content_stream if stream else sdk.models.generate_content
        return send(contents=content, **options)
    messages = [{"role": "user", "content": content}]
    if api == "responses":
        return sdk.responses.create(input=messages, stream=stream, **options)
    if api == "chat":
        return sdk.chat.completions.create(messages=messages, stream=stream, **options)
    return sdk.messages.create(messages=messages, stream=stream, **{"max_tokens": 4000, **options})


def ask(api, url, content="Hello.", stream=False, **options):
    reply = request(api, sync_client(api, url), content, stream, **options)
    return list(reply) if stream else reply


async def ask_async(api, sdk, content="Hello.", stream=False, **options):
    reply = request(api, sdk, content, stream, **options)
    reply = await reply if isawaitable(reply) else reply
    return [event async for event in reply] if stream else reply


def chat_model(api, url, **options):
    """LangChain's model for an API."""
    options = {"model": MODELS[api], "api_key": "dummy", **options}
    if api == "gemini":
        module = pytest.importorskip("langchain_google_genai")
        return module.ChatGoogleGenerativeAI(base_url=url, **options)
    if api == "messages":
        return pytest.importorskip("langchain_anthropic").ChatAnthropic(base_url=url, **options)
    module = pytest.importorskip("langchain_openai")
    return module.ChatOpenAI(base_url=f"{url}/v1", use_responses_api=api == "responses", **options)
