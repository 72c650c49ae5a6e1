// Compiles TypeScript files with their decorators' metadata, and prints the scripts as JSON, by path.
// Arguments: the folder of the typescript package, and the files.
"use strict";

const fs = require("node:fs");

const [compiler, ...files] = process.argv.slice(2);
const ts = require(compiler);

const scripts = files.map((fileName) => {
  const tsconfig = ts.findConfigFile(fileName, ts.sys.fileExists);
  const { options } = ts.getParsedCommandLineOfConfigFile(tsconfig, {}, { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} });
  // A file alone cannot tell an imported class from an interface. CommonJS lets the metadata name either.
  const compilerOptions = {
    ...options,
    module: ts.ModuleKind.CommonJS,
    moduleResolution: undefined,
    target: options.target ?? ts.ScriptTarget.ES2021,
    verbatimModuleSyntax: false,
    importHelpers: false,
    sourceMap: false,
    inlineSourceMap: true,
  };
  return [fileName, ts.transpileModule(fs.readFileSync(fileName, "utf8"), { fileName, compilerOptions }).outputText];
});
process.stdout.write(JSON.stringify(Object.fromEntries(scripts)));
