// Runs a program to its end.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const SIGNALS = ['SIGINT', 'SIGTERM'];

// The runner cancels a step by signalling this process alone. A child that lived on would hold the cluster's lock.
export async function statusOf(program, words, options = {}) {
  const child = spawn(program, words, { stdio: ['ignore', 'inherit', 'inherit'], ...options });
  const forward = (signal) => child.kill(signal);
  SIGNALS.forEach((signal) => process.on(signal, forward));
  try {
    const [status] = await once(child, 'exit');
    return status ?? 1;
  } finally {
    SIGNALS.forEach((signal) => process.off(signal, forward));
  }
}
