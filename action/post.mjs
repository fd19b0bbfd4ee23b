// The post step. With no name saved, nothing was created, and there may be no binary.
import { run } from './step.mjs';

if (process.env.STATE_name) await run('post');
