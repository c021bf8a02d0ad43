/*
 * A link of HTTP requests: one GET always waits for input, and output goes in one POST at a time.
 */
import { Backlog } from "./codec/backlog.js";
import { TellaskError, fault, messageOf } from "./error.js";
import { MOST_PIECE, refusalOf, type Link, type LinkEvents } from "./link.js";

export interface Answer {
  status: number;
  link: string | null | undefined;
  pieces: AsyncIterable<Uint8Array> | Uint8Array[];
}

export type Request = (
  method: string,
  headers: Record<string, string>,
  signal: AbortSignal,
  body?: Uint8Array<ArrayBuffer>,
) => Promise<Answer>;

/** A gentle close is cut short after this. */
const PARTING_MS = 2000;

export function poll(request: Request, events: LinkEvents): Link {
  const output = new Backlog();
  const requests = new Set<AbortController>();
  let link = "new";
  let sent = 0;
  let received = 0;
  let isBusy = true;
  let isParting = false;
  let isOver = false;

  function abort(): void {
    isOver = true;
    for (const controller of requests) controller.abort();
  }

  function fail(error: unknown): void {
    abort();
    events.end(error instanceof TellaskError ? error : fault("lost", messageOf(error)));
  }

  /** False if the link has ended. */
  async function exchange(
    method: string,
    offset: number,
    body?: Uint8Array<ArrayBuffer>,
  ): Promise<boolean> {
    const controller = new AbortController();
    requests.add(controller);
    const headers = { "Tellask-Link": link, "Tellask-Offset": String(offset) };
    const { status, link: id, pieces } = await request(method, headers, controller.signal, body);
    const isInput = status === 200 && method === "GET";
    let text = "";
    for await (const piece of pieces) {
      if (isInput) {
        received += piece.length;
        events.data(piece);
      } else if ((text += new TextDecoder().decode(piece)).length > 200) {
        break;
      }
    }
    requests.delete(controller);
    if (link === "new" && id) link = id;
    if (link === "new" || !(isInput || status === 204 || status === 410))
      throw refusalOf(status, text);
    return status !== 410 && !isOver;
  }

  async function receive(): Promise<void> {
    while (await exchange("GET", received));
    throw fault("lost", "the server has closed the link");
  }

  /** When a POST finds the link gone, a GET may still be bringing the last of it. */
  async function post(): Promise<void> {
    isBusy = true;
    if (link === "new" && (await exchange("POST", 0))) receive().catch(fail);
    while (output.size > 0 && !isOver) {
      const body = output.bytes.slice(output.at, output.at + MOST_PIECE);
      output.at += body.length;
      if (!(await exchange("POST", sent, body))) return;
      sent += body.length;
    }
    isBusy = false;
    if (isParting && !isOver) await exchange("DELETE", sent).finally(abort);
  }

  post().catch(fail);
  return {
    send(bytes) {
      output.add(bytes);
      if (!isBusy) post().catch(fail);
    },
    close(isGentle) {
      isParting = true;
      if (isGentle) AbortSignal.timeout(PARTING_MS).onabort = abort;
      else abort();
      if (isGentle && !isBusy) post().catch(fail);
    },
  };
}
