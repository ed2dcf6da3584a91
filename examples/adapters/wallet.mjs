// budgetproof conform --command "node examples/adapters/wallet.mjs"
import { createInterface } from "node:readline";

let agents;
const line = (name) => (name === null ? [] : [agents.get(name), ...line(agents.get(name).parent)]);
const book = (name, tokens) => line(name).forEach((each) => (each.booked += tokens));
const settle = ({ agent, tokens }) => book(agent, tokens - agents.get(agent).maximum);

const ops = {
  hello: () => ({ ok: { ops: ["begin", "settle", "abort"], limits: ["spend"] } }),
  start(tree) {
    agents = new Map(tree.agents.map((each) => [each.name, { ...each, booked: 0 }]));
  },
  begin({ agent, tokens }) {
    const full = line(agent).find((it) => it.spend !== null && it.booked + tokens > it.spend);
    if (full) return { refused: `${full.booked + tokens} of ${full.spend}` };
    book(agent, tokens);
    agents.get(agent).maximum = tokens;
  },
  settle,
  abort: settle,
};

for await (const text of createInterface({ input: process.stdin })) {
  const request = JSON.parse(text);
  console.log(JSON.stringify({ id: request.id, ...(ops[request.op](request) ?? { ok: null }) }));
}
