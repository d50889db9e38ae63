// Plays the audio of a case, or an excerpt of it.

const PRE_ROLL_SECONDS = 1;
const EXCERPT_SECONDS = 4;
const playback = { testCase: null, start: 0, stop: null };

function loadAudio(testCase) {
  const player = $("player");
  player.pause();
  player.hidden = !(testCase.clip || testCase.audio);
  $("audio-note").textContent =
    testCase.condition && !player.hidden
      ? `This is the clean audio, without the condition "${testCase.condition}".`
      : "";
  if (playback.testCase === testCase) return;
  if (player.src.startsWith("blob:")) URL.revokeObjectURL(player.src);
  Object.assign(playback, { testCase, start: testCase.clip ? 0 : testCase.offset, stop: null });
  if (testCase.clip) {
    const bytes = Uint8Array.from(atob(testCase.clip), (character) => character.charCodeAt(0));
    player.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
  } else if (testCase.audio) {
    const end = testCase.offset && testCase.duration ? `,${testCase.offset + testCase.duration}` : "";
    player.src = `${testCase.audio}#t=${testCase.offset}${end}`;
  } else player.removeAttribute("src");
}

// Plays an excerpt around `time`, or the entire case if `time` is null.
function playCase(testCase, time) {
  loadAudio(testCase);
  const player = $("player");
  if (player.hidden) return;
  const startTime = playback.start + Math.max((time ?? 0) - PRE_ROLL_SECONDS, 0);
  playback.stop =
    time != null ? startTime + EXCERPT_SECONDS : testCase.duration ? startTime + testCase.duration : null;
  player.currentTime = startTime;
  player.play().catch(() => {}); // `player.onerror` reports the failure
}

// Interpolates the time of `edit` from the hypothesis segments, or else from the reference cues.
function getEditTime(testCase, output, edit) {
  const useSegments = output.segments.length && !testCase.condition;
  const [segments, text, offset] = useSegments
    ? [output.segments, output.text, edit.start]
    : [testCase.cues, testCase.reference, edit.referenceStart];
  let remainingCharacters =
    (offset / Math.max([...text].length, 1)) * segments.reduce((sum, segment) => sum + segment[2] + 1, 0);
  for (const [start, end, length] of segments) {
    if (remainingCharacters <= length)
      return start + ((end - start) * Math.max(remainingCharacters, 0)) / (length + 1);
    remainingCharacters -= length + 1;
  }
  return segments.at(-1)?.[1] ?? null;
}

function showSourceLink(testCase, time) {
  const link = $("source-link");
  link.hidden = !/^https?:\/\//.test(testCase.url ?? "");
  if (link.hidden) return;
  const startSeconds = Math.floor(testCase.offset + Math.max((time ?? 0) - PRE_ROLL_SECONDS, 0));
  const isYouTube = testCase.url.startsWith("https://www.youtube.com/watch?");
  link.href = isYouTube ? `${testCase.url}&t=${startSeconds}s` : testCase.url;
  link.textContent = isYouTube ? `Watch on YouTube at ${formatTime(startSeconds)}` : "Open the source";
}

const formatTime = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function setUpAudio() {
  const player = $("player");
  player.ontimeupdate = () => {
    if (playback.stop == null || player.currentTime < playback.stop) return;
    playback.stop = null;
    player.pause();
  };
  player.onerror = () => {
    $("audio-note").textContent =
      "The audio file cannot be loaded. Use --migo-embed-audio to embed the clips with the most errors.";
  };
}
