// A looping agent's calls, one bar each: its history, and above that the room for its output.
class LoopPicture {
  constructor({ agent, limits, calls }, view) {
    this.view = view;
    this.calls = calls.map(([step, history, need, kind]) => ({ step, history, need, kind }));
    const sizes = this.calls.flatMap((call) => [call.history, call.need]);
    this.top = 1.12 * Math.max(1, limits.window, limits.trigger, ...sizes);
    const bars = (span) => this.calls.map((call, index) => this.bar(index, ...span(call))).join("");
    this.draw("room", bars((call) => [0, call.need]));
    for (const kind of ["call", "compact"]) {
      this.draw(kind, bars((call) => [0, call.kind === kind ? call.history : 0]));
    }
    this.draw("excess", bars((call) => [limits.window ?? call.need, call.need]));
    for (const [name, limit] of Object.entries(limits).filter(([, each]) => each !== null)) {
      this.draw(name, `M0 ${this.y(limit)}H1000`);
      const label = element("span", name, `${name} ${figure(limit)}`);
      label.style.top = `${this.y(limit)}%`;
      view.querySelector(".plot").append(label);
    }
    view.querySelector(".chart-title").textContent = `history of ${agent}, call by call`;
    view.querySelector(".axis > :last-child").textContent = `call ${figure(calls.length)}`;
  }

  y(amount) {
    return 100 - (100 * amount) / this.top;
  }

  bar(index, from, to) {
    const width = 1000 / this.calls.length;
    const outline = `M${index * width} ${this.y(from)}V${this.y(to)}h${0.85 * width}V${this.y(from)}Z`;
    return to > from ? outline : "";
  }

  draw(name, path) {
    this.view.querySelector(`path.${name}`).setAttribute("d", path);
  }

  // Outlines the latest call up to a step.
  show(at) {
    const index = this.calls.findLastIndex((call) => call.step <= at);
    this.draw("cursor", index < 0 ? "" : this.bar(index, 0, this.calls[index].need));
  }
}
