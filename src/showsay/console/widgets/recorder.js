import { upload } from "upload";

// Browser audio processing would distort the speech that the learner is trained on.
const AUDIO_CONSTRAINTS = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const ERROR_MESSAGES = {
  NotAllowedError: "The browser blocks the microphone or camera. Allow it in the address bar, and try again.",
  NotFoundError: "No microphone or camera was found. Plug one in, or use files instead.",
  NotReadableError: "Another program is using the microphone or camera. Close it, and try again.",
};

export default {
  template: `
    <div class="recorder">
      <video v-if="camera" v-show="previewing" ref="preview" autoplay muted playsinline aria-label="Your camera"></video>
      <div class="buttons">
        <q-btn v-if="camera && !previewing" unelevated no-caps outline color="primary" icon="videocam"
          label="Turn the camera on" @click="runWithErrorMessage(open)" />
        <q-btn unelevated no-caps :color="recording ? 'negative' : 'primary'" :icon="recording ? 'stop' : 'mic'"
          :label="recording ? 'Stop' : label" @click="toggle" />
        <template v-if="recording">
          <meter :value="level" aria-label="Microphone level"></meter>
          <span class="muted">{{ seconds.toFixed(0) }} s</span>
          <q-btn flat no-caps label="Discard" @click="stop(false)" />
        </template>
        <span v-else-if="spacebar" class="muted small">or press <kbd>Space</kbd></span>
        <q-btn v-if="unsent" outline no-caps color="primary" label="Send it again" @click="runWithErrorMessage(send)" />
      </div>
      <p v-if="errorMessage" class="error-text" role="alert">{{ errorMessage }}</p>
    </div>`,
  props: { label: String, camera: Boolean, spacebar: Boolean, table: Number, maxSeconds: Number },
  emits: ["sent"],
  data: () => ({ previewing: false, recording: false, level: 0, seconds: 0, errorMessage: "", unsent: false }),
  mounted() {
    document.addEventListener("keydown", this.onKeyDown);
  },
  deactivated() {
    this.stop(false);
    this.close();
  },
  unmounted() {
    document.removeEventListener("keydown", this.onKeyDown);
    this.stop(false);
    this.close();
  },
  methods: {
    onKeyDown(event) {
      const focusedControl = event.target.closest("button, input, select, textarea, a, [role=dialog], [role=tab]");
      if (event.code !== "Space" || focusedControl || !this.spacebar || !this.$el.offsetParent) return;
      event.preventDefault();
      if (!event.repeat) this.toggle();
    },
    async runWithErrorMessage(action) {
      this.errorMessage = "";
      try {
        await action();
      } catch (error) {
        this.errorMessage = ERROR_MESSAGES[error.name] ?? error.message;
      }
    },
    async open() {
      this.stream ??= await navigator.mediaDevices.getUserMedia({ audio: AUDIO_CONSTRAINTS, video: this.camera });
      this.previewing = this.camera;
      if (this.camera) this.$refs.preview.srcObject = this.stream;
    },
    close() {
      this.stream?.getTracks().forEach((track) => track.stop());
      this.stream = null;
      this.previewing = false;
    },
    async toggle() {
      if (this.starting) return;
      this.starting = true;
      await this.runWithErrorMessage(this.recording ? () => this.stop(true) : this.start);
      this.starting = false;
    },
    async start() {
      await this.open();
      const chunks = [];
      this.recorder = new MediaRecorder(this.stream);
      this.recorder.ondataavailable = (event) => chunks.push(event.data);
      this.finished = new Promise((resolve) => (this.recorder.onstop = () => resolve(new Blob(chunks))));
      this.recorder.start();
      if (this.table) getElement(this.table).startRecording();
      this.recording = true;
      this.startLevelMeter();
    },
    startLevelMeter() {
      const context = new AudioContext();
      const analyser = new AnalyserNode(context);
      const samples = new Float32Array(analyser.fftSize);
      const startMs = performance.now();
      context.createMediaStreamSource(this.stream).connect(analyser);
      const timer = setInterval(() => {
        analyser.getFloatTimeDomainData(samples);
        this.level = Math.max(1 + Math.log10(Math.max(...samples) + 1e-6) / 3, 0); // 60 dB from end to end
        this.seconds = (performance.now() - startMs) / 1000;
        if (this.seconds > this.maxSeconds) this.toggle();
      }, 60);
      this.stopLevelMeter = () => (clearInterval(timer), context.close());
    },
    async stop(shouldUpload) {
      if (!this.recording) return;
      this.recording = false;
      this.stopLevelMeter();
      this.recorder.stop();
      const tracks = this.table && getElement(this.table)?.stopRecording();
      const media = await this.finished;
      if (!this.camera) this.close();
      if (!shouldUpload) return;
      const name = `recorded ${new Date().toLocaleString("sv").replaceAll(":", ".")}`;
      this.files = [[name + (this.camera ? ".webm" : ".weba"), media], ...(tracks ? [[`${name}.csv`, tracks]] : [])];
      await this.send();
    },
    async send() {
      try {
        this.$emit("sent", await upload(this.files));
        this.unsent = false;
      } catch (error) {
        this.unsent = true;
        throw error;
      }
    },
  },
};
