/*
 * A counted reference to an import. It is released by `unref`, or when it is garbage collected.
 */
import type { Format } from "../connection/format.js";
import { fault, type TellaskError } from "../error.js";
import type { ConnectOptions, Connection as PublicConnection } from "../types.js";
import type { Import } from "./call.js";

/** What a reference needs from the client, which outlives its endpoints. */
export interface RefOwner extends PublicConnection {
  readonly endpoint: { readonly root: Import };
  readonly options: ConnectOptions;
  readonly format: Format;
  readonly report: (error: unknown) => void;
  /** Why the last link or connection ended. */
  readonly cause: TellaskError;
  /** Whether the program has closed the connection, or the page is unloading. */
  readonly isClosing: boolean;
  close(): Promise<void>;
}

const finalizer = new FinalizationRegistry(unref);

function unref({ endpoint, number }: Import): void {
  endpoint.references.unref([number]);
}

/** Without a target, it refers to the published actor on whichever endpoint is current. */
export class ImportRef {
  #target: Import | undefined;
  readonly isRoot: boolean;

  constructor(
    readonly client: RefOwner,
    target?: Import,
  ) {
    this.#target = target;
    this.isRoot = !target;
    if (!target) return;
    target.refCount++;
    finalizer.register(this, target, this);
  }

  target(): Import {
    if (this.isRoot) return this.client.endpoint.root;
    if (!this.#target) throw fault("stale", "the reference has been closed");
    if (this.#target.endpoint.connection.hasEnded)
      throw fault("stale", "the reference's channel has ended");
    return this.#target;
  }

  unref(): void {
    finalizer.unregister(this);
    if (this.#target) unref(this.#target);
    this.#target = undefined;
  }
}
