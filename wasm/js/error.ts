import type { BadRecord, ErrorKind } from "./types.js";

/** What every function of this package throws. */
export class ZeroparserError extends Error {
  override readonly name = "ZeroparserError";
  readonly kind: ErrorKind;
  /** The place and cause, when `kind` is `"record"`. */
  readonly badRecord: BadRecord | undefined;

  constructor(kind: ErrorKind, message: string, details: { badRecord?: BadRecord; cause?: unknown } = {}) {
    super(message, details);
    this.kind = kind;
    this.badRecord = details.badRecord;
  }
}
