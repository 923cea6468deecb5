// Passes Node's environment, with TACTUS_SEED and the like, on to a test program.
Module.preRun = () => Object.assign(ENV, process.env);
