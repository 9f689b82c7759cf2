import { upload } from "upload";

async function listFiles(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...callbacks) => entry.file(...callbacks))]];
  const reader = entry.createReader();
  const files = [];
  // readEntries returns at most 100 entries per call.
  for (let entries; (entries = await new Promise((...callbacks) => reader.readEntries(...callbacks))).length; ) {
    files.push(...(await Promise.all(entries.map(listFiles))).flat());
  }
  return files;
}

export default {
  template: `
    <div :class="['dropzone', { 'drag-over': isDragOver, small }]" @dragover.prevent="isDragOver = true" @dragleave="isDragOver = false"
      @drop.prevent="drop">
      <q-icon v-if="!small" name="upload_file" size="3em" color="primary" />
      <div v-if="!small" class="strong">Drop {{ allowDirectories ? "a folder or files" : "files" }} here</div>
      <div v-if="uploadController" class="buttons">
        <progress :value="progress" aria-label="Upload"></progress>
        <q-btn flat no-caps label="Cancel" @click="uploadController.abort()" />
      </div>
      <div v-else class="buttons">
        <q-btn outline no-caps color="primary" :icon="small ? 'upload_file' : undefined" :label="label"
          @click="$refs.files.click()" />
        <q-btn v-if="allowDirectories" outline no-caps color="primary" label="Choose a folder" @click="$refs.folder.click()" />
      </div>
      <input ref="files" type="file" multiple hidden :aria-label="label" @change="onFilesSelected">
      <input v-if="allowDirectories" ref="folder" type="file" webkitdirectory hidden aria-label="Choose a folder" @change="onFilesSelected">
      <p v-if="errorMessage" class="error-text" role="alert">{{ errorMessage }}</p>
    </div>`,
  props: { label: String, allowDirectories: Boolean, small: Boolean, table: Number },
  emits: ["sent"],
  data: () => ({ isDragOver: false, uploadController: null, progress: 0, errorMessage: "" }),
  methods: {
    drop(event) {
      this.isDragOver = false;
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
      this.send(Promise.all(entries.map(listFiles)).then((pendingFiles) => pendingFiles.flat()));
    },
    onFilesSelected({ target }) {
      this.send([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
      target.value = "";
    },
    async send(pendingFiles) {
      if (this.uploadController) return;
      Object.assign(this, { uploadController: Vue.markRaw(new AbortController()), progress: 0, errorMessage: "" });
      try {
        const files = await pendingFiles;
        if (this.table && files.length) files.push(["the table.csv", getElement(this.table).stopRecording()]);
        if (files.length) this.$emit("sent", await upload(files, (fraction) => (this.progress = fraction), this.uploadController.signal));
      } catch (error) {
        this.errorMessage = error.name === "AbortError" ? "The upload was cancelled." : error.message;
      }
      this.uploadController = null;
    },
  },
};
