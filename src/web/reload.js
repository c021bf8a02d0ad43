// Reloads the page when a file that it was made from changes, or the server has started anew.
{
  const script = new URL(document.currentScript.src);
  const version = Number(script.search.slice(1));

  const listen = () => {
    const socket = new WebSocket(new URL(".", script).href.replace("http", "ws"));
    const call = { jsonrpc: "2.0", id: 1, method: "changed", params: [version] };
    const ask = () => socket.send(JSON.stringify(call));
    socket.onopen = ask;
    socket.onmessage = ({ data }) => {
      const { result } = JSON.parse(data);
      if (result) location.reload();
      else if (result === false) ask();
      else socket.close();
    };
    socket.onclose = () => setTimeout(listen, 500);
  };

  // By then the server has seen all that the page loads.
  if (document.readyState === "complete") listen();
  else addEventListener("load", listen);
}
