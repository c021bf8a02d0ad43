/** tellask's own errors, in the order of their codes from −1. */
const NAMES = (
  "failed no_memory invalid stale full limit format type no_method no_actor no_reply not_sent " +
  "lost deadline canceled deadlock protocol system denied"
).split(" ");

/** An error as C and the command know it. An application's has the code −1 and a name of its own. */
export class TellaskError extends Error {
  /** In input that could not be decoded, the byte where the fault is. */
  declare offset?: number;
  /** For tells that the server did not run, how many. */
  declare count?: number;

  constructor(
    /** A dotted name, such as `"tellask.deadline"` or `"shop.sold_out"`. */
    override name: string,
    message: string,
    readonly code: number = -1,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

export type Fault =
  | "failed"
  | "invalid"
  | "stale"
  | "full"
  | "limit"
  | "format"
  | "type"
  | "no_method"
  | "no_actor"
  | "not_sent"
  | "lost"
  | "deadline"
  | "canceled"
  | "protocol"
  | "denied";

export function fault(name: Fault, message: string, options?: { cause?: unknown }): TellaskError {
  return new TellaskError("tellask." + name, message, -1 - NAMES.indexOf(name), options);
}

/** An application's name gives the code −1. */
export function faultNamed(name: string, message: string): TellaskError {
  const index = NAMES.findIndex((own) => "tellask." + own === name);
  return new TellaskError(name, message, -1 - Math.max(index, 0));
}

export function faultAt(name: Fault, message: string, offset: number): TellaskError {
  return Object.assign(fault(name, `${message} at byte ${offset}`), { offset });
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function abortError(signal: AbortSignal): TellaskError {
  const cause = signal.reason as Error | undefined;
  return cause?.name === "TimeoutError"
    ? deadlineError()
    : fault("canceled", "the signal was aborted", { cause });
}

export function deadlineError(): TellaskError {
  return fault("deadline", "the deadline has passed");
}
