const VISIBLE_STEPS = 7;
const MOST_ROWS = 16;
const MOST_PARTS = 20;
const PICODOLLARS = 1e12;

const figure = (number) => number.toLocaleString("en-US");
const money = (amount) => (amount / PICODOLLARS).toLocaleString(
  "en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });

// Strings become text nodes, so no name is ever read as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

function groupBy(members, key) {
  const groups = new Map();
  for (const member of members) {
    if (!groups.has(key(member))) groups.set(key(member), []);
    groups.get(key(member)).push(member);
  }
  return [...groups.values()];
}

const most = (members, score) => members.reduce((a, b) => (score(b) > score(a) ? b : a));

class Player {
  constructor(run, view, picture) {
    this.view = view;
    this.picture = picture;
    this.steps = run.steps.map(([agent, text, readings, phases, notes, ...numbers]) => (
      { agent, text, readings, phases, notes, numbers }));
    this.partial = run.partial;
    this.waits = run.waits.map(([agent, text]) => ({ agent: this.partial ? null : agent, text }));
    this.steps.at(-1).notes.push(...this.waits.map((wait) => ["breach", `Stuck: ${wait.text}`]));
    this.agents = run.agents.map(([name, parent, role], index) => (
      { name, parent, role, index, children: [], gauges: [] }));
    this.gauges = run.gauges.map(([agent, kind, limit, dollars]) => (
      { agent: this.agents[agent], kind, limit, told: dollars ? money : figure, peak: 0 }));
    for (const agent of this.agents) this.agents[agent.parent]?.children.push(agent);
    for (const gauge of this.gauges) gauge.agent.gauges.push(gauge);
    for (const [gauge, ...amounts] of this.steps.flatMap((step) => step.readings)) {
      this.gauges[gauge].peak = Math.max(this.gauges[gauge].peak, ...amounts);
    }
    this.focus = this.gauges[run.focus];
    this.charted = this.focus ?? most([null, ...this.gauges], (gauge) => (
      gauge ? (gauge.limit === null ? 0 : gauge.peak / (gauge.limit || 1)) : -1));
    this.pinned = new Set(this.line(this.focus?.agent));
    this.acting = this.agents[0];
    this.expanded = new Set();
    this.breadth = [8, 3, 1].find((breadth) => this.rows(breadth).length <= MOST_ROWS) ?? 0;

    this.slider = view.querySelector("input");
    this.slider.max = this.steps.length - 1;
    this.slider.oninput = () => this.show(this.slider.valueAsNumber);
    for (const button of view.querySelectorAll("[data-move]")) {
      button.onclick = () => this.show(this.at + Number(button.dataset.move));
    }
    view.querySelector(".conditions").textContent = run.conditions;
    view.querySelector(".partial").hidden = !run.partial;
    view.querySelector(".over-time").hidden = !this.charted;
    this.show(run.start);
  }

  line(agent) {
    return agent ? [agent, ...this.line(this.agents[agent.parent])] : [];
  }

  // The list stays where it is under the mouse, so that a second click meets the same event.
  show(at, { recentre = true } = {}) {
    const focused = this.view.contains(document.activeElement) && document.activeElement.dataset.key;
    this.at = this.slider.value = Math.max(0, Math.min(at, this.steps.length - 1));
    if (recentre) {
      const centred = this.at - Math.floor(VISIBLE_STEPS / 2);
      this.first = Math.max(0, Math.min(centred, this.steps.length - VISIBLE_STEPS));
    }
    this.acting = this.agents[this.steps[this.at].agent];
    this.pinned = new Set([...this.line(this.focus?.agent), ...this.line(this.acting)]);
    for (const agent of this.agents) agent.phase = 0;
    for (const gauge of this.gauges) gauge.now = [0, 0, 0];
    for (const step of this.steps.slice(0, this.at + 1)) {
      for (const [gauge, ...amounts] of step.readings) this.gauges[gauge].now = amounts;
      for (const [agent, phase] of step.phases) this.agents[agent].phase = phase;
    }
    const [now, last] = [this.at, -1].map((n) => figure(BigInt(this.steps.at(n).numbers.at(-1))));
    this.view.querySelector("output").textContent = `after event ${now} of 0–${last}`;
    this.view.querySelector(".steps").replaceChildren(...this.stepList());
    const rows = this.rows(this.breadth).map((row) => this.agentRow(row));
    this.view.querySelector(".tree").replaceChildren(...rows);
    if (this.charted) this.chart(this.charted);
    this.picture?.show(this.at);
    if (focused) this.view.querySelector(`[data-key="${focused}"]`)?.focus();
  }

  stepList() {
    return this.steps.slice(this.first, this.first + VISIBLE_STEPS).map((step, offset) => {
      const number = this.first + offset;
      const when = number === this.at ? "current" : number > this.at ? "later" : "";
      const notes = step.notes.map(([kind, text]) => element("span", kind, text));
      const item = element(
        "li", when, element("span", "", step.numbers.join("-")), element("span", "", step.text),
        ...notes);
      item.onclick = () => this.show(number, { recentre: false });
      return item;
    });
  }

  // A row stands for the copies of a role. Past `breadth` roles, the rest share one row,
  // but never the role of the agent that acts or is at fault. Of a partial run, only the agent
  // that acts and its ancestors are known.
  rows(breadth, level = [this.agents[0]], depth = 0) {
    if (this.partial) {
      return this.line(this.acting).reverse().map((agent, depth) => ({ members: [agent], depth }));
    }
    let groups = groupBy(level, (agent) => agent.role);
    if (groups.length > breadth + 1) {
      const pinned = (group) => group.some((agent) => this.pinned.has(agent));
      groups.sort((a, b) => pinned(b) - pinned(a));
      const own = Math.max(breadth, groups.filter(pinned).length);
      groups = [...groups.slice(0, own), groups.slice(own).flat()].filter((x) => x.length);
    }
    return groups.flatMap((members) => this.branch(breadth, members, depth));
  }

  branch(breadth, members, depth, part = false) {
    const key = `${members[0].index}+${members.length}`;
    const row = { members, depth, key, part, open: this.expanded.has(key) };
    if (!row.open) {
      return [row, ...this.rows(breadth, members.flatMap((agent) => agent.children), depth + 1)];
    }
    const size = Math.ceil(members.length / MOST_PARTS);
    const parts = Array.from({ length: Math.ceil(members.length / size) }, (_, index) => (
      members.slice(index * size, (index + 1) * size)));
    return [row, ...parts.flatMap((each) => this.branch(breadth, each, depth + 1, true))];
  }

  agentRow(row) {
    const { members } = row;
    const { acting } = this;
    const several = members.length > 1;
    const current = !row.open && members.includes(acting);
    const phases = groupBy(members, (agent) => agent.phase).map((alike) => (
      `${several ? `${figure(alike.length)} ` : ""}${PHASES[alike[0].phase]}`));
    const stuck = this.at === this.steps.length - 1 && !row.open ? this.waits : [];
    const waits = stuck.filter((wait) => members.includes(this.agents[wait.agent]));
    const who = element(
      "div", "who", this.name(row), element("small", "", phases.join(", ")),
      current && several && element("small", "", `now ${acting.name}`),
      ...waits.map((wait) => element("small", "breach", wait.text)));
    who.style.setProperty("--depth", row.depth);
    const gauges = groupBy(members.flatMap((agent) => agent.gauges), (gauge) => gauge.kind)
      .map((alike) => this.groupBars(alike, several));
    const className = current ? "agent current" : "agent";
    return element("div", className, who, element("div", "", ...(row.open ? [] : gauges)));
  }

  // Spend with no limit of its own is added up, to show who spent. Otherwise the bar is that of
  // the agent at fault, or else of the fullest, or else of the one that acts.
  groupBars(alike, several) {
    const weight = (gauge) => (gauge === this.focus ? Infinity
      : gauge.now[0] / (gauge.limit || gauge.peak || 1) + (gauge.agent === this.acting ? 1e-9 : 0));
    const gauge = most(alike, weight);
    if (several && alike.every((each) => each.kind === "spend" && each.limit === null)) {
      const sums = gauge.now.map((_, n) => alike.reduce((sum, each) => sum + each.now[n], 0));
      return this.bars(gauge, "spend, together", sums);
    }
    return this.bars(gauge, several ? `${gauge.kind} of ${gauge.agent.name}` : gauge.kind);
  }

  name({ members, key, part, open }) {
    const [first, last] = [members[0], members.at(-1)];
    if (first === last) return element("span", "", first.name);
    const copies = members.every((agent) => agent.role === first.role);
    const count = figure(members.length);
    const whole = copies ? `${first.role} × ${count}` : `${count} agents`;
    const button = element("button", "", part ? `${first.name} to ${last.name}` : whole);
    button.ariaExpanded = open;
    button.dataset.key = key;
    button.onclick = () => {
      this.expanded[open ? "delete" : "add"](key);
      this.show(this.at, { recentre: false });
    };
    return button;
  }

  // Spend with no limit is drawn against the nearest limit above. Without any limit there is no bar.
  bars(gauge, label, [truth, books, promised] = gauge.now) {
    const { limit, told } = gauge;
    const above = gauge.kind === "spend" ? this.line(gauge.agent).flatMap((x) => x.gauges) : [gauge];
    const scale = above.find((each) => each.kind === gauge.kind && each.limit !== null);
    const percent = (amount) => `${(100 * amount) / Math.max(scale.peak, scale.limit, 1)}%`;
    const bar = (className, style) => {
      const node = element("i", className);
      Object.assign(node.style, style);
      return node;
    };
    const over = limit !== null && truth > limit;
    const track = scale && element(
      "span", "track",
      bar("promised", { width: percent(promised) }),
      bar("books", { width: percent(books) }),
      bar("truth", { width: percent(truth) }),
      over && bar("excess", { left: percent(limit), width: percent(truth - limit) }),
      limit !== null && bar("limit", { left: `calc(${percent(limit)} - 1px)` }));
    const amount = told(truth) + (limit !== null ? ` of ${told(limit)}` : scale ? "" : ", no limit");
    const figures = element(
      "span", "figures",
      element("span", "", label),
      promised > books && element("span", "muted", `promised ${told(promised)}`),
      books !== truth && element("span", "refused", `counted as ${told(books)}`),
      element("b", over ? "over" : "", amount));
    const button = element("button", "gauge", figures, track);
    button.title = "Chart this limit";
    button.dataset.key = `gauge ${this.gauges.indexOf(gauge)}`;
    button.onclick = () => {
      this.charted = gauge;
      this.show(this.at, { recentre: false });
    };
    return button;
  }

  chart(gauge) {
    const x = (number) => (1000 * number) / this.steps.length;
    const y = (amount) => 99 - (92 * amount) / Math.max(gauge.peak, gauge.limit, 1);
    const staircase = (which, least = 0) => `M0 ${y(least)}${this.steps.flatMap((step, number) => step.readings
      .filter(([index]) => this.gauges[index] === gauge)
      .map((reading) => `H${x(number)}V${y(Math.max(reading[which], least))}`)).join("")}H1000`;
    const paths = {
      truth: `${staircase(1)}H1010V110H0`,
      books: staircase(2),
      promised: staircase(3),
      excess: gauge.limit === null ? "" : `${staircase(1, gauge.limit)}V${y(gauge.limit)}`,
      limit: gauge.limit === null ? "" : `M0 ${y(gauge.limit)}H1000`,
      cursor: `M${x(this.at + 0.5)} 0V100`,
    };
    for (const [name, path] of Object.entries(paths)) {
      this.view.querySelector(`.chart .${name}`).setAttribute("d", path);
    }
    const span = this.partial ? "at these steps" : "over the run";
    const title = `${gauge.kind} of ${gauge.agent.name}, ${span}`;
    this.view.querySelector(".chart-title").textContent = title;
  }
}

function added(parent, name) {
  const copy = document.querySelector(`#${name}`).content.firstElementChild.cloneNode(true);
  return parent.appendChild(copy);
}

document.querySelectorAll(".fullest").forEach((view, design) => {
  for (const loop of FULLEST[design]) new LoopPicture(loop, added(view, "loop"));
});

for (const result of document.querySelectorAll(".result")) {
  const run = RUNS[result.dataset.run];
  result.ontoggle = () => {
    if (!result.open || !run?.steps.length || result.querySelector(".player")) return;
    const picture = run.loop && new LoopPicture(run.loop, added(result, "loop"));
    new Player(run, added(result, "player"), picture);
  };
  result.ontoggle();
}
