// Taking turns with the other versions of a benchmark; docs/internals/lockstep.md describes the messages.
'use strict';

const { constants, openSync, readSync, writeSync } = require('node:fs');

const { now } = require('./calls.cjs');

/** This process's ends of the pipes to the agent. Waiting blocks the thread, so no timer or callback runs. */
class Channel {
  /** @param {string} folder */
  constructor(folder) {
    this.outgoing = openSync(`${folder}/to-agent`, constants.O_WRONLY);
    this.incoming = openSync(`${folder}/from-agent`, constants.O_RDONLY);
    this.buffer = Buffer.alloc(2 ** 14);
  }

  /** @param {string} message */
  send(message) {
    writeSync(this.outgoing, `${message}\n`);
  }

  /** Sends a message, and returns the words of the agent's next one. @param {string} message */
  ask(message) {
    this.send(message);
    let answer = '';
    while (!answer.endsWith('\n')) {
      try {
        const length = readSync(this.incoming, this.buffer);
        if (!length) throw new Error("perftui's agent is gone");
        answer += this.buffer.toString('latin1', 0, length);
      } catch (error) {
        if (error.code !== 'EINTR') throw error;
      }
    }
    return answer.trim().split(' ');
  }

  /**
   * Makes the calls that the agent asks for, and returns the round's seconds per call.
   * @param {object} request @param {import('./calls.cjs').Calls} calls
   */
  async takeTurns(request, calls) {
    let words = this.ask(`ready ${JSON.stringify(request)}`);
    while (words[0] === 'run') {
      const count = Number(words[1]);
      const began = now();
      const seconds = await calls.time(count);
      words = this.ask(`ran ${count} ${seconds} ${(now() - began) / 1000}`);
    }
    return words.slice(2).map(Number);
  }

  /**
   * Makes exactly `total` calls in turns, and returns the round's seconds per call.
   * @param {{turn: number}} request @param {import('./calls.cjs').Calls} calls @param {number} total
   */
  async takeFixedTurns(request, calls, total) {
    this.ask(`ready ${JSON.stringify({ ...request, fixed: true })}`);
    for (let left = total, count = 1; ; ) {
      const began = now();
      const seconds = await calls.time(count);
      left -= count;
      const words = this.ask(`${left ? 'ran' : 'last'} ${count} ${seconds} ${(now() - began) / 1000}`);
      if (!left) return words.slice(2).map(Number);
      count = Math.max(1, Math.min(Math.round((request.turn * count) / Math.max(seconds, 1e-9)), 10 * count, left));
    }
  }
}

module.exports = { Channel };
