/*
 * A link of HTTP requests: one GET always waits for input, and output goes in one POST at a time.
 */
import { Backlog } from "./codec/backlog.js";
import { TellaskError, fault, messageOf } from "./error.js";
import { MOST_PIECE, refusalOf, type Link, type LinkEvents } from "./link.js";

export interface Answer {
  status: number;
  link: string | null | undefined;
  /** Our port, if it is known. */
  source?: number | undefined;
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

export class Poller implements Link {
  readonly #output = new Backlog();
  readonly #requests = new Set<AbortController>();
  #link = "new";
  #source: number | undefined;
  #sent = 0;
  #received = 0;
  #isBusy = false;
  #isParting = false;
  #isOver = false;

  constructor(
    readonly request: Request,
    readonly events: LinkEvents,
  ) {}

  send(bytes: Uint8Array): void {
    this.#output.add(bytes);
    if (!this.#isBusy) this.#post().catch(this.#fail);
  }

  close(isGentle = false): void {
    this.#isParting = true;
    if (isGentle) AbortSignal.timeout(PARTING_MS).onabort = this.#abort;
    else this.#abort();
    if (isGentle && !this.#isBusy) this.#post().catch(this.#fail);
  }

  source(): number | undefined {
    return this.#source;
  }

  readonly #abort = (): void => {
    this.#isOver = true;
    for (const controller of this.#requests) controller.abort();
  };

  readonly #fail = (error: unknown): void => {
    this.#abort();
    this.events.end(error instanceof TellaskError ? error : fault("lost", messageOf(error)));
  };

  /** False if the link has ended. */
  async #exchange(
    method: string,
    offset: number,
    body?: Uint8Array<ArrayBuffer>,
  ): Promise<boolean> {
    const controller = new AbortController();
    this.#requests.add(controller);
    const headers = { "Tellask-Link": this.#link, "Tellask-Offset": String(offset) };
    const { status, link, source, pieces } = await this.request(
      method,
      headers,
      controller.signal,
      body,
    );
    this.#source ??= source;
    const isInput = status === 200 && method === "GET";
    let text = "";
    for await (const piece of pieces) {
      if (isInput) {
        this.#received += piece.length;
        this.events.data(piece);
      } else if ((text += new TextDecoder().decode(piece)).length > 200) {
        break;
      }
    }
    this.#requests.delete(controller);
    if (this.#link === "new" && link) this.#link = link;
    if (this.#link === "new" || !(isInput || status === 204 || status === 410))
      throw refusalOf(status, text);
    return status !== 410 && !this.#isOver;
  }

  async #receive(): Promise<void> {
    while (await this.#exchange("GET", this.#received));
    throw fault("lost", "the server has closed the link");
  }

  /** When a POST finds the link gone, a GET may still be bringing the last of it. */
  async #post(): Promise<void> {
    const output = this.#output;
    this.#isBusy = true;
    if (this.#link === "new" && (await this.#exchange("POST", 0)))
      this.#receive().catch(this.#fail);
    while (output.size > 0 && !this.#isOver) {
      const body = output.bytes.slice(output.at, output.at + MOST_PIECE);
      output.at += body.length;
      if (!(await this.#exchange("POST", this.#sent, body))) return;
      this.#sent += body.length;
    }
    this.#isBusy = false;
    if (this.#isParting && !this.#isOver)
      await this.#exchange("DELETE", this.#sent).finally(this.#abort);
  }
}
