// Short, soft sounds that say what happened to someone who is not looking.

const NOTE_S = 0.09;
const CUES = {
  heard: { notesHz: [880], volume: 0.04 },
  working: { notesHz: [392, 392], volume: 0.02 },
  error: { notesHz: [330, 247], volume: 0.08 },
  arrived: { notesHz: [523, 784], volume: 0.05 },
  decision: { notesHz: [659, 880, 1047], volume: 0.06 },
};

export function playCue(context, name) {
  const { notesHz, volume } = CUES[name];
  notesHz.forEach((frequency, place) => {
    const start = context.currentTime + place * NOTE_S * 1.3;
    const [tone, envelope] = [new OscillatorNode(context, { frequency }), new GainNode(context, { gain: 0 })];
    envelope.gain.setTargetAtTime(volume, start, 0.004);
    envelope.gain.setTargetAtTime(0, start + NOTE_S / 3, NOTE_S / 4);
    tone.connect(envelope).connect(context.destination);
    tone.start(start);
    tone.stop(start + 2 * NOTE_S);
  });
}
