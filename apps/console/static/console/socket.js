// One request and its response over a WebSocket. apps/console/playground_socket.py says why.

const NORMAL_CLOSURE = 1000;
const PIECE_BYTES = 256 * 1024;

const encode = (text) => new TextEncoder().encode(text);

export function fetchOverSocket(path, request) {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
  socket.onopen = () => {
    const bytes = encode(request.body);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) socket.send(bytes.subarray(at, at + PIECE_BYTES));
    socket.send(new Uint8Array());
  };
  return new Promise((resolve, reject) => {
    const body = new ReadableStream({
      start(stream) {
        socket.onmessage = ({ data }) => {
          const message = JSON.parse(data);
          if (message.status) resolve(new Response(body, message));
          else stream.enqueue(encode(message.body));
        };
        const end = (isWhole) => {
          socket.onclose = socket.onmessage = null;
          socket.close();
          const error = new TypeError("The socket closed.");
          reject(error);
          if (isWhole) stream.close();
          else stream.error(error);
        };
        // Not `wasClean`, which can be false although the server's last word has arrived.
        socket.onclose = ({ code }) => end(code === NORMAL_CLOSURE);
        // A dead link would take a long time to close.
        request.signal.addEventListener("abort", () => socket.onclose && end(false));
      },
    });
  });
}
