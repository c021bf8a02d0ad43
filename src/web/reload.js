// Reloads the page when a file that it was made from changes, or the server has started anew.
{
  const script = new URL(document.currentScript.src);
  const version = Number(script.search.slice(1));
  const { token } = document.currentScript.dataset;
  let hasWatched = false;

  const listen = () => {
    const socket = new WebSocket(new URL(".", script).href.replace("http", "ws"));
    const send = (method, argument) =>
      socket.send(JSON.stringify({ jsonrpc: "2.0", id: method, method, params: [argument] }));
    const ask = () => send("changed", version);
    socket.onopen = () => {
      // A page with a token is local, so only a restart ends its link. The new server would log
      // the old token as wrong.
      if (token && hasWatched) location.reload();
      else if (token) send("rpc.auth", token);
      else ask();
    };
    socket.onmessage = ({ data }) => {
      const { id, result, error } = JSON.parse(data);
      hasWatched = !error;
      // A server that has started anew has another token.
      if (id === "changed" ? result : error?.data?.name === "tellask.denied") location.reload();
      else if (error) socket.close();
      else ask();
    };
    socket.onclose = () => setTimeout(listen, 500);
  };

  // By then the server has seen all that the page loads.
  if (document.readyState === "complete") listen();
  else addEventListener("load", listen);
}
