// The frequent errors of the selected runs, and their occurrences.

const MAX_FREQUENT_ROWS = 10;
const MAX_OCCURRENCES = 200;
const CONTEXT_CHARACTERS = 50;
// Each word is isolated, so that the arrow keeps its meaning between right-to-left words.
const createErrorWord = (word) =>
  createElement("bdi", {}, maskText(addBaseCharacter(word).slice(0, 60)) || GAP_SYMBOL);
const createErrorText = (error) => [
  createErrorWord(error.reference),
  " → ",
  createErrorWord(error.hypothesis),
];

function showFrequentErrors() {
  const runs = [view.comparisonRun, view.model].filter(Boolean);
  const titlesByKind = {
    substitutions: "Substitutions",
    deletions: "Deletions",
    insertions: "Insertions",
    hesitations: "Hesitations confused with backchannels",
  };
  const lists = Object.entries(titlesByKind).map(([kind, title]) => [
    title,
    runs.map((run) => [run, run.frequentErrors[kind]]),
  ]);
  const change =
    view.comparisonRun?.role === "baseline" &&
    view.plan.changes.find(({ model }) => model === view.model.model);
  if (change)
    lists.unshift(["New errors, where the baseline was correct", [[view.model, change.newErrors]], true]);
  const cards = lists.map((list) => createErrorCard(...list)).filter(Boolean);
  $("frequent").replaceChildren(...cards);
  $("errors").hidden = !cards.length;
  $("occurrences").hidden = true;
}

function createErrorCard(title, columns, onlyNew) {
  const length = Math.min(MAX_FREQUENT_ROWS, Math.max(...columns.map(([, errors]) => errors.length)));
  const createCell = (run, error) =>
    createElement(
      "td",
      {},
      error && [
        createLinkButton(() => showOccurrences(run, error, onlyNew), createErrorText(error)),
        createElement("span", { className: "note" }, ` ×${error.count.toLocaleString("en")}`),
      ],
    );
  const rows = Array.from({ length }, (_, row) =>
    createElement(
      "tr",
      {},
      columns.map(([run, errors]) => createCell(run, errors[row])),
    ),
  );
  const head = createElement(
    "tr",
    {},
    columns.map(([run]) => createElement("th", { scope: "col" }, run.title)),
  );
  const table = createElement(
    "table",
    {},
    createElement("thead", {}, head),
    createElement("tbody", {}, rows),
  );
  return (
    length > 0 &&
    createElement(
      "div",
      { className: "card" },
      createElement("h3", {}, title),
      createElement("div", { className: "scroll" }, table),
    )
  );
}

function listNewEdits(testCase) {
  const outputs = listComparableRuns(testCase, [view.comparisonRun, view.model]).map(
    (run) => run.outputs[testCase.index],
  );
  return buildColumns(testCase, outputs)
    .map(({ cells }) => cells.at(-1))
    .filter((cell) => cell.className === "error new")
    .map((cell) => cell.edit);
}

function showOccurrences(run, error, onlyNew) {
  const isMatch = (edit) => edit.reference === error.reference && edit.hypothesis === error.hypothesis;
  const occurrences = view.plan.cases.flatMap((testCase) => {
    const edits = run.outputs[testCase.index].edits.map(parseEdit).filter(isMatch);
    return (onlyNew && edits.length ? listNewEdits(testCase).filter(isMatch) : edits).map((edit) => [
      testCase,
      edit,
    ]);
  });
  const createListItem = ([testCase, edit]) => {
    const text = [...testCase.reference];
    const renderRange = (start, end) => createMaskedNodes(text.slice(Math.max(start, 0), end).join(""));
    return createElement(
      "li",
      {},
      createLinkButton(() => openCase(testCase, run, edit), createCaseName(testCase)),
      " ",
      createElement(
        "bdi",
        {},
        "…",
        renderRange(edit.referenceStart - CONTEXT_CHARACTERS, edit.referenceStart),
        createElement(
          "span",
          { className: "error new" },
          edit.kind === "I"
            ? createMaskedNodes(` +${edit.hypothesis}`)
            : renderRange(edit.referenceStart, edit.referenceEnd),
        ),
        renderRange(edit.referenceEnd, edit.referenceEnd + CONTEXT_CHARACTERS),
        "…",
      ),
    );
  };
  const note =
    !occurrences.length && !onlyNew
      ? "Hesitations are not scored as errors. Use the case search to find them."
      : occurrences.length > MAX_OCCURRENCES && `The first ${MAX_OCCURRENCES} are listed.`;
  const card = $("occurrences");
  card.replaceChildren(
    createElement(
      "h3",
      {},
      `${run.title}: `,
      createErrorText(error),
      `, ${formatCount(occurrences.length, "occurrence")}`,
    ),
    createElement("p", { className: "note" }, note),
    createElement("ol", {}, occurrences.slice(0, MAX_OCCURRENCES).map(createListItem)),
  );
  card.hidden = false;
  card.focus();
}
