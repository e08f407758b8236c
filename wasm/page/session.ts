import type { CaptureOptions, FieldTree } from "#zeroparser";
import type { Tasks } from "./worker.js";

export const LISTED_ERRORS = 500;

/** All that the user has given. */
export interface Inputs {
  /** `.proto` text by file name, or a descriptor set. */
  schema: Map<string, string> | Blob | undefined;
  message: string;
  /** A file, or pasted text. */
  data: Blob;
  /** The capture's file name without its extension. */
  stem: string;
  options: CaptureOptions;
}

/** A record, or the part of a long one that starts at its byte `first`. */
export interface RecordPart {
  offset: number;
  messageStart: number;
  /** The length of the whole payload. */
  length: number;
  first: number;
  bytes: Uint8Array;
  tree: FieldTree;
}

export interface Request {
  id: number;
  task: keyof Tasks;
  parameters: unknown[];
}

export type Reply = { progress: number } | { id: number; result: unknown } | { id: number; error: string };

/** A worker for one set of inputs. Closing it stops its work and frees its memory; open calls then never end. */
export class Session {
  readonly #worker = new Worker("worker.js", { type: "module" });
  readonly #open = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #calls = 0;

  constructor(onProgress: (fraction: number) => void) {
    this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if ("progress" in data) return onProgress(data.progress);
      const open = this.#open.get(data.id);
      this.#open.delete(data.id);
      if ("error" in data) open?.reject(new Error(data.error));
      else open?.resolve(data.result);
    };
    this.#worker.onerror = () => {
      for (const open of this.#open.values()) open.reject(new Error("the worker can't be started"));
    };
  }

  call<Task extends keyof Tasks>(
    task: Task,
    ...parameters: Parameters<Tasks[Task]>
  ): Promise<Awaited<ReturnType<Tasks[Task]>>> {
    return new Promise((resolve, reject) => {
      const request: Request = { id: this.#calls++, task, parameters };
      this.#open.set(request.id, { resolve, reject });
      this.#worker.postMessage(request);
    });
  }

  close(): void {
    this.#worker.onmessage = null;
    this.#worker.terminate();
  }
}
