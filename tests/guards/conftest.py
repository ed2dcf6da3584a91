import os

# Nothing may try the network. The libraries read these once, so they are set before any loads.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING_V2="false")
