// Hands a step to the binary, which reads the inputs from the environment.
import { appendFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { binary } from './binary.mjs';
import { statusOf } from './child.mjs';

export async function run(step) {
  try {
    const sheerleg = await binary();
    if (step === 'main') appendFileSync(process.env.GITHUB_PATH, `${dirname(sheerleg)}\n`);
    process.exitCode = await statusOf(sheerleg, ['github-action', step]);
  } catch (error) {
    console.error(`error: ${error.message}`);
    process.exitCode = 1;
  }
}
