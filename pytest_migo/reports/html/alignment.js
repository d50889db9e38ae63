// Aligns the outputs of one or two runs with their common reference.

const GAP_SYMBOL = "∅";

// One column for each reference word and each inserted word. A cell has one run's hypothesis
// word, and its edit if that word is an error.
function buildColumns(testCase, outputs) {
  const words = (outputs.at(-1).normalized ?? testCase.normalized).split(" ").filter(Boolean);
  const editsByPosition = outputs.map(() => new Map());
  const insertionsByPosition = outputs.map(() => new Map());
  outputs.forEach((output, runIndex) => {
    for (const edit of output.edits.map(parseEdit)) {
      if (edit.kind !== "I") editsByPosition[runIndex].set(edit.position, edit);
      else if (insertionsByPosition[runIndex].has(edit.position))
        insertionsByPosition[runIndex].get(edit.position).push(edit);
      else insertionsByPosition[runIndex].set(edit.position, [edit]);
    }
  });
  const columns = [];
  const addColumn = (reference, edits) =>
    columns.push({
      reference,
      cells: edits.map((edit) => ({ edit, word: edit ? edit.hypothesis : reference })),
    });
  for (let position = 0; position <= words.length; position++) {
    const insertions = insertionsByPosition.map((edits) => edits.get(position) ?? []);
    const maxInsertionCount = Math.max(...insertions.map((edits) => edits.length));
    for (let index = 0; index < maxInsertionCount; index++)
      addColumn(
        "",
        insertions.map((edits) => edits[index]),
      );
    if (position < words.length)
      addColumn(
        words[position],
        editsByPosition.map((edits) => edits.get(position)),
      );
  }
  for (const { cells } of columns) {
    const [comparisonCell, currentCell] = [cells.at(-2), cells.at(-1)];
    for (const cell of cells) cell.className = cell.edit ? "error" : "";
    if (comparisonCell && currentCell.edit && !comparisonCell.edit) currentCell.className = "error new";
    if (comparisonCell?.edit && !currentCell.edit) currentCell.className = "fixed";
  }
  return columns;
}

// The scored runs with the last run's normalized reference, which alternatives can change.
function listComparableRuns(testCase, runs) {
  const scoredRuns = runs.filter((run) => run?.outputs[testCase.index].status === "scored");
  const reference = scoredRuns.at(-1)?.outputs[testCase.index].normalized;
  return scoredRuns.filter((run) => run.outputs[testCase.index].normalized === reference);
}

const WIDE_CHARACTER_PATTERN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
const getDisplayWidth = (word) => word.length + (word.match(WIDE_CHARACTER_PATTERN)?.length ?? 0);
const isRightToLeft = (text) =>
  /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Thaana}\p{sc=Syriac}\p{sc=Nko}]/u.test(text.match(/\p{L}/u)?.[0] ?? "");

function createLine(labels, cells) {
  const names = labels.map((label) => createNameNode(label, "row-label"));
  const line = createElement("div", { className: "line" }, names, cells);
  line.style.setProperty("--rows", labels.length);
  return line;
}

function createCellNode(cell, text) {
  const node = createElement("span", { className: cell.className }, createMaskedNodes(text || GAP_SYMBOL));
  if (cell.className)
    node.title = { error: "error", "error new": "new error", fixed: "fixed" }[cell.className];
  return (cell.node = node);
}

// A Thai vowel or tone mark is scored as a word, and has no width without a base character.
const addBaseCharacter = (word) => word.replace(/^\p{M}/u, "◌$&");

function renderNormalizedLines(columns, labels, maxLineWidth) {
  const lines = [];
  let cells = [];
  let lineWidth = 0;
  for (const column of columns) {
    const width =
      1 +
      Math.max(
        1,
        getDisplayWidth(column.reference),
        ...column.cells.map((cell) => getDisplayWidth(cell.word)),
      );
    if (lineWidth && lineWidth + width > maxLineWidth) {
      lines.push(createLine(labels, cells));
      [cells, lineWidth] = [[], 0];
    }
    lineWidth += width;
    cells.push(
      createElement(
        "span",
        { className: "reference" },
        createMaskedNodes(addBaseCharacter(column.reference) || GAP_SYMBOL),
      ),
    );
    cells.push(...column.cells.map((cell) => createCellNode(cell, addBaseCharacter(cell.word))));
  }
  return cells.length ? [...lines, createLine(labels, cells)] : lines;
}

// Wraps the raw texts at corresponding offsets. Each edit is an anchor between the hypothesis and
// the reference, and offsets between anchors are interpolated.
function renderRawLines(testCase, outputs, columns, labels, maxLineWidth) {
  const reference = [...testCase.reference];
  const lineBreaks = [0];
  while (lineBreaks.at(-1) + maxLineWidth < reference.length) {
    lineBreaks.push(
      Math.max(
        findWordStart(reference, lineBreaks.at(-1) + Math.floor(maxLineWidth * 0.85)),
        lineBreaks.at(-1) + 1,
      ),
    );
  }
  const referenceSpans = columns.flatMap(({ cells }) => {
    const edit = cells.find((cell) => cell.edit && cell.edit.kind !== "I")?.edit;
    const cell = cells.at(-1).className === "fixed" ? cells.at(-1) : { className: "" };
    return edit && cell.className ? [{ cell, start: edit.referenceStart, end: edit.referenceEnd }] : [];
  });
  const rows = [renderHighlightedLines(reference, lineBreaks, referenceSpans)];
  outputs.forEach((output, runIndex) => {
    const text = [...output.text];
    const cells = columns.map((column) => column.cells[runIndex]).filter((cell) => cell.edit);
    const anchors = [
      [0, 0],
      ...cells.map(({ edit }) => [edit.referenceStart, edit.start]),
      [reference.length, text.length],
    ];
    let anchorIndex = 0;
    let previousBreak = 0;
    const hypothesisBreaks = lineBreaks.map((lineBreak) => {
      if (!lineBreak) return 0;
      while (anchorIndex < anchors.length - 2 && anchors[anchorIndex + 1][0] < lineBreak) anchorIndex++;
      const [[referenceStart, start], [referenceEnd, end]] = [anchors[anchorIndex], anchors[anchorIndex + 1]];
      const estimate =
        start +
        Math.round(
          ((lineBreak - referenceStart) / Math.max(referenceEnd - referenceStart, 1)) * (end - start),
        );
      return (previousBreak = Math.max(
        previousBreak,
        findWordStart(text, Math.min(estimate + 2, end, text.length)),
      ));
    });
    rows.push(
      renderHighlightedLines(
        text,
        hypothesisBreaks,
        cells.map((cell) => ({ cell, ...cell.edit })),
      ),
    );
  });
  return lineBreaks.map((_, index) =>
    createLine(
      labels,
      rows.map((row, runIndex) =>
        createElement("span", { className: runIndex ? "" : "reference" }, row[index]),
      ),
    ),
  );
}

function findWordStart(characters, index) {
  for (let offset = index; offset > Math.max(index - 20, 0); offset--) {
    if (/\s/.test(characters[offset - 1])) return offset;
  }
  return index > 20 ? index : 0;
}

function renderHighlightedLines(characters, lineBreaks, spans) {
  let spanIndex = 0;
  let offset = 0;
  let node = null;
  const readUntil = (end) => characters.slice(offset, (offset = Math.max(offset, end))).join("");
  return lineBreaks.map((_, index) => {
    const end = lineBreaks[index + 1] ?? Infinity;
    const nodes = [];
    for (; spanIndex < spans.length && spans[spanIndex].start < end; spanIndex++) {
      const span = spans[spanIndex];
      // Several normalized words can come from one raw word.
      if (node && span.end > span.start && span.end <= offset) span.cell.node = node;
      else
        nodes.push(
          createMaskedNodes(readUntil(span.start)),
          span.end === span.start && " ",
          (node = createCellNode(span.cell, readUntil(span.end))),
        );
    }
    return [nodes, createMaskedNodes(readUntil(Math.min(end, characters.length)))];
  });
}
