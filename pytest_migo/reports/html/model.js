// Loads the report's payload, and stores the selected plan and runs.

const view = { plans: [], plan: null, model: null, comparisonRun: null };

async function loadPlans() {
  let text = $("data").textContent;
  if (!text.startsWith("[")) {
    const compressed = atob(text);
    const bytes = new Uint8Array(compressed.length);
    for (let index = 0; index < compressed.length; index++) bytes[index] = compressed.charCodeAt(index);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    text = await new Response(stream).text();
  }
  const plans = JSON.parse(text);
  for (const plan of plans) {
    plan.cases = parseTable(plan.cases).map((testCase, index) => ({ ...testCase, index }));
    for (const run of plan.runs) run.outputs = parseTable(run.outputs).map(completeOutput);
  }
  return plans;
}

function parseTable({ columns, rows }) {
  return rows.map((row) => row && Object.fromEntries(columns.map((name, index) => [name, row[index]])));
}

const NOT_RUN_OUTPUT = {
  status: "not run",
  problem: "",
  text: "",
  errors: 0,
  words: 0,
  normalized: null,
  edits: [],
  findings: [],
  causes: [],
  segments: [],
  cells: [],
};

function completeOutput(row) {
  const output = row ?? NOT_RUN_OUTPUT;
  return { ...output, wer: output.status === "scored" && output.words ? output.errors / output.words : null };
}

const parseEdit = ([kind, position, reference, hypothesis, referenceStart, referenceEnd, start, end]) => ({
  kind,
  position,
  reference,
  hypothesis,
  referenceStart,
  referenceEnd,
  start,
  end,
});

// The difference in error counts, or null unless both selected runs scored the case.
function getErrorDelta(testCase) {
  const [output, comparisonOutput] = [view.model, view.comparisonRun].map(
    (run) => run?.outputs[testCase.index],
  );
  return output.status === "scored" && comparisonOutput?.status === "scored"
    ? output.errors - comparisonOutput.errors
    : null;
}
