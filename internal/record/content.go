package record

import (
	"encoding/binary"
	"hash/crc32"
	"time"
)

const statusSize = 2

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Content encodes all of the record but its frame's head. With a keyring, the answer is encrypted for redisKey.
func (r *Record) Content(redisKey string, keys *Keyring) []byte {
	size := 128 + len(r.Key) + len(r.Request.Route) + len(r.Request.Path) + len(r.Request.RequestID)
	var message []byte
	if r.Answer != nil && r.Answer.Omitted == "" {
		message = packMessage(r.Answer)
	}

	b := make([]byte, 0, size+len(message)+keys.overhead())
	b = append(b, r.Fingerprint.Canonical[:]...)
	b = append(b, r.Fingerprint.Raw[:]...)
	b = append(b, r.ScopeDigest[:]...)
	b = appendIdentifier(appendIdentifier(b, r.Key), r.Request.RequestID)
	for _, field := range []string{r.Request.Route, r.Request.Method, r.Request.Path, string(r.Cause)} {
		b = appendField(b, field)
	}
	if r.Answer != nil {
		b = appendField(appendFixed(b, int64(r.Answer.Status), statusSize), string(r.Answer.Omitted))
	}
	if message != nil {
		b = keys.appendSealed(b, redisKey, message)
	}
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// Record decodes the frame as it stands at now. The answer's body may share the frame's memory.
func (f *Frame) Record(redisKey string, keys *Keyring, now time.Time) (*Record, error) {
	rec, sealed, err := f.decode(now)
	if err != nil || rec.Answer == nil || rec.Answer.Omitted != "" {
		return rec, err
	}
	details := f.Content[:len(f.Content)-len(sealed)-crc32.Size]
	message, err := keys.open(details, redisKey, sealed)
	if err != nil {
		return nil, err
	}
	if err := unpackMessage(message, rec.Answer); err != nil {
		return nil, err
	}
	return rec, nil
}

// Summary is Record without the answer's headers, body and trailers, and so needs no encryption key.
func (f *Frame) Summary(now time.Time) (*Record, error) {
	rec, _, err := f.decode(now)
	return rec, err
}

func (f *Frame) decode(now time.Time) (rec *Record, sealed []byte, err error) {
	end := len(f.Content) - crc32.Size
	if end < 0 || crc32.Checksum(f.Content[:end], castagnoli) != binary.BigEndian.Uint32(f.Content[end:]) {
		return nil, nil, errDamaged
	}

	rec = &Record{Owner: f.Owner, Attempts: f.Attempts, Created: f.Created, Deadline: f.Deadline, Expires: f.Expires}
	r := reader{rest: f.Content[:end]}
	r.fill(rec.Fingerprint.Canonical[:])
	r.fill(rec.Fingerprint.Raw[:])
	r.fill(rec.ScopeDigest[:])
	rec.Key = r.identifier()
	rec.Request = Request{RequestID: r.identifier(), Route: r.field(), Method: r.field(), Path: r.field()}
	rec.Cause = Cause(r.field())
	if len(r.rest) > 0 {
		rec.Answer = &Answer{Status: int(r.fixed(statusSize)), Omitted: Omission(r.field())}
	}
	if answered := f.Stage == StageCompleted || f.Stage == StageFailed; r.short || answered != (rec.Answer != nil) {
		return nil, nil, errDamaged
	}

	switch {
	case f.Stage == StageRunning && now.Before(f.End):
		rec.State, rec.LeaseEnd = Processing, f.End
	case f.Stage == StageRunning || f.Stage == StageLapsed:
		rec.State, rec.Cause, rec.Completed = Failed, OwnerDied, f.End
	case f.Stage == StageCompleted:
		rec.State, rec.Completed = Completed, f.End
	default:
		rec.State, rec.Completed = Failed, f.End
	}
	return rec, r.rest, nil
}
