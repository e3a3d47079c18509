// A streamed tool loop in each of OpenAI's APIs. The test supplies `get_weather`, and calls one.
import OpenAI from "openai";

const client = new OpenAI({ baseURL: "http://127.0.0.1:8400/v1", apiKey: "unused", maxRetries: 0 });
const question = { role: "user", content: "What is the weather in Paris?" };
const weather = {
  name: "get_weather",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};
const print = (text) => process.stdout.write(text ?? "");
const answer = (call) => get_weather(JSON.parse(call.arguments).city);

async function withResponses() {
  const input = [question];
  for (;;) {
    const tools = [{ type: "function", ...weather }];
    const stream = client.responses.stream({ model: "granite", input, tools });
    stream.on("response.reasoning_text.delta", (event) => print(event.delta));
    stream.on("response.output_text.delta", (event) => print(event.delta));
    stream.on("response.in_progress", (event) => event.response.output.length && print("(waiting)"));
    const { output } = await stream.finalResponse();
    const calls = output.filter((item) => item.type === "function_call");
    if (!calls.length) return;
    input.push(...output);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: answer(call) });
    }
  }
}

async function withChat() {
  const messages = [question];
  for (;;) {
    const tools = [{ type: "function", function: weather }];
    const stream = client.chat.completions.stream({ model: "granite", messages, tools });
    stream.on("chunk", ({ choices: [{ delta }] }) => print(delta.reasoning_content ?? delta.content));
    const message = await stream.finalMessage();
    if (!message.tool_calls?.length) return;
    messages.push(message);
    for (const call of message.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: answer(call.function) });
    }
  }
}
