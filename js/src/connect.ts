/*
 * `connect` for any platform: checks the options, waits for the handshake, and asks for the interface.
 */
import { Client } from "./client.js";
import { ImportRef } from "./endpoint/import_ref.js";
import { describe } from "./endpoint/remote.js";
import { abortError, fault } from "./error.js";
import type { Platform } from "./transport/pipe.js";
import type { ConnectOptions, Remote, Untyped } from "./types.js";

export async function connectOn(
  platform: Platform,
  address: string | URL,
  given: ConnectOptions,
): Promise<Remote<Untyped>> {
  let url: URL;
  try {
    url = new URL(address, (globalThis.location as Location | undefined)?.href);
  } catch {
    throw fault("invalid", `${JSON.stringify(address)} is not a URL`);
  }
  const option = (name: "encoding" | "transport" | "refs") =>
    given[name] ?? url.searchParams.get(name) ?? undefined;
  const options = {
    ...given,
    encoding: option("encoding"),
    transport: option("transport"),
    refs: option("refs"),
  } as ConnectOptions;
  const { signal, token } = options;
  if (token && !/^[!-~]+$/.test(token)) throw fault("invalid", "a token is visible ASCII");
  if (signal?.aborted) throw abortError(signal);
  const client = new Client(url, options, platform);
  const abort = () => void client.close();
  signal?.addEventListener("abort", abort);
  try {
    await new Promise<void>((resolve, reject) => {
      const stop = client.subscribe((state, cause) => {
        stop();
        if (state === "open") resolve();
        else if (signal?.aborted) reject(abortError(signal));
        else
          reject(
            fault(
              cause?.name === "tellask.denied" ? "denied" : "not_sent",
              `cannot connect to ${url.protocol}//${url.host}${url.pathname}: ${cause?.message}`,
              { cause },
            ),
          );
      });
    });
    return await describe(new ImportRef(client), {
      signal,
      timeout: options.connectTimeout ?? 10000,
    });
  } catch (error) {
    abort();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
