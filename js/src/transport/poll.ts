/*
 * A pipe over HTTP long polling. One GET always waits for input, and output goes in one POST at a
 * time.
 */
import { InputBuffer } from "../codec/input_buffer.js";
import { fault, messageOf, TellaskError } from "../error.js";
import { httpError, MAX_PIECE, type Pipe, type PipeEvents } from "./pipe.js";

export interface HttpResponse {
  status: number;
  linkId: string | null | undefined;
  /** Our port, if it is known. */
  source?: number | undefined;
  pieces: AsyncIterable<Uint8Array> | Uint8Array[];
}

export type Request = (
  method: string,
  headers: Record<string, string>,
  signal: AbortSignal,
  body?: Uint8Array<ArrayBuffer>,
) => Promise<HttpResponse>;

/** A graceful close is aborted after this long. */
const LINGER_MS = 2000;

export class Poller implements Pipe {
  readonly #output = new InputBuffer();
  readonly #requests = new Set<AbortController>();
  #linkId = "new";
  #source: number | undefined;
  #sent = 0;
  #received = 0;
  #isBusy = false;
  #isClosing = false;
  #isOver = false;

  constructor(
    readonly request: Request,
    readonly events: PipeEvents,
  ) {}

  send(bytes: Uint8Array): void {
    this.#output.add(bytes);
    if (!this.#isBusy) this.#post().catch(this.#fail);
  }

  close(isGraceful = false): void {
    this.#isClosing = true;
    if (isGraceful) AbortSignal.timeout(LINGER_MS).onabort = this.#abort;
    else this.#abort();
    if (isGraceful && !this.#isBusy) this.#post().catch(this.#fail);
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

  /** Makes one request. Returns false if the pipe has ended. */
  async #roundTrip(
    method: string,
    offset: number,
    body?: Uint8Array<ArrayBuffer>,
  ): Promise<boolean> {
    const controller = new AbortController();
    this.#requests.add(controller);
    const headers = { "Tellask-Link": this.#linkId, "Tellask-Offset": String(offset) };
    const { status, linkId, source, pieces } = await this.request(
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
    if (this.#linkId === "new" && linkId) this.#linkId = linkId;
    if (this.#linkId === "new" || !(isInput || status === 204 || status === 410))
      throw httpError(status, text);
    return status !== 410 && !this.#isOver;
  }

  async #receive(): Promise<void> {
    while (await this.#roundTrip("GET", this.#received));
    throw fault("lost", "the server has closed the link");
  }

  /** When a POST finds the pipe closed, a GET may still be delivering its last input. */
  async #post(): Promise<void> {
    const output = this.#output;
    this.#isBusy = true;
    if (this.#linkId === "new" && (await this.#roundTrip("POST", 0)))
      this.#receive().catch(this.#fail);
    while (output.size > 0 && !this.#isOver) {
      const body = output.bytes.slice(output.at, output.at + MAX_PIECE);
      output.at += body.length;
      if (!(await this.#roundTrip("POST", this.#sent, body))) return;
      this.#sent += body.length;
    }
    this.#isBusy = false;
    if (this.#isClosing && !this.#isOver)
      await this.#roundTrip("DELETE", this.#sent).finally(this.#abort);
  }
}
