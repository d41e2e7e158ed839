// The last answer to each kind of question, so that a step asks only for what it changes.

export class Memory {
  #kept = new Map();

  /** What `load` gave the last time, if `key` is the same and it did not fail. */
  keep(name, key, load) {
    const text = JSON.stringify(key);
    if (this.#kept.get(name)?.text !== text) {
      const promise = load();
      this.#kept.set(name, { text, promise });
      promise.catch(() => this.forget(name));
    }
    return this.#kept.get(name).promise;
  }

  forget(...names) {
    for (const name of names) this.#kept.delete(name);
  }
}
