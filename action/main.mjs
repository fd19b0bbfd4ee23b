// The main step.
import { run } from './step.mjs';

await run('main');
