// Sends [name, blob] pairs as one batch, and returns its key.
export async function upload(files, onProgress = () => {}, signal = undefined) {
  const batch = crypto.randomUUID();
  const total = files.reduce((sum, [, blob]) => sum + blob.size, 0) || 1;
  let sentBytes = 0;
  for (const [name, blob] of files) {
    signal?.throwIfAborted();
    await putFile(`/uploads/${batch}?${new URLSearchParams({ name })}`, blob, signal, (n) => onProgress((sentBytes + n) / total));
    sentBytes += blob.size;
  }
  return batch;
}

// fetch cannot report how much it has sent.
function putFile(url, blob, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const failureMessage = "The console did not take the upload. Check that it still runs, and try again.";
    request.open("PUT", url);
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onload = () =>
      request.status === 204 ? resolve() : reject(new Error(request.status === 400 ? request.responseText : failureMessage));
    request.onerror = () => reject(new Error(failureMessage));
    request.onabort = () => reject(new Error("The upload was cancelled."));
    if (signal) signal.onabort = () => request.abort();
    request.send(blob);
  });
}
