// A tool that does nothing. In a batch that has a call of it, pi makes the calls one after another.

export default function (pi) {
  const name = "in_turn";
  const execute = async () => ({ content: [], details: {} });
  pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, executionMode: "sequential", execute });
}
