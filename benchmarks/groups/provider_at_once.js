// The provider `instant`: pi's client for Anthropic's protocol, answered inside pi with no process and no network.
import * as ai from "@earendil-works/pi-ai";

export default function (pi) {
  const events = JSON.parse(process.env.EVENTS);
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  const fetch = async () => new Response(body);
  const { id, name, reasoning, input, cost, contextWindow, maxTokens } = ai.getModel("anthropic", "claude-opus-4-5");
  const client = ai.anthropicMessagesApi();
  pi.registerProvider("instant", {
    api: "instant",
    baseUrl: "http://instant.invalid",
    apiKey: "unused",
    models: [{ id, name, reasoning, input, cost, contextWindow, maxTokens }],
    streamSimple: (model, context, options) => client.streamSimple(model, context, { ...options, fetch }),
  });
}
