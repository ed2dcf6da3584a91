// A lead and two researchers that never stop of their own accord. Prints how each one fared.
import Anthropic from "@anthropic-ai/sdk";

const client = new Anthropic({ baseURL: process.argv[2], apiKey: "dummy" });

function ask(agent, content) {
  const headers = { "x-budgetproof-run": "report", "x-budgetproof-agent": agent };
  const body = { model: "claude-haiku-4-5", max_tokens: 8000, messages: [{ role: "user", content }] };
  return client.messages.stream(body, { headers }).finalText();
}

async function research(id) {
  for (let calls = 0; ; calls++) {
    try {
      await ask(`lead/child:${id}`, "Read this sentence once more. ".repeat(500));
    } catch (error) {
      return { calls, status: error.status, message: error.error.error.message };
    }
  }
}

await ask("lead", "Plan the report.");
const researchers = await Promise.all([research(1), research(2)]);
const third = await research(3);
console.log(JSON.stringify({ researchers, third, answer: await ask("lead", "Write it.") }));
